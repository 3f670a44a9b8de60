"""The schema, one module for each part of the settings."""
