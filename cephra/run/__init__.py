"""Conducts a run on the master and keeps its record."""
