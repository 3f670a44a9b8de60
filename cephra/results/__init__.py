"""The run folder, its types and its statistics. Nothing here knows of Salt."""
