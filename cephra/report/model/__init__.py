"""A run, analysed once for all views."""
