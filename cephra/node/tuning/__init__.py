"""Tunes a node, and remembers what it found so that the tuning can be undone."""
