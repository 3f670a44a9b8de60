"""Measures: `loop` is the one loop, and `bench` is how a study reaches it."""
