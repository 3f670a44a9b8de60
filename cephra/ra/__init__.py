"""The settings: their schema, their layers, and how the layers merge."""
