"""The heavier counters, which are read only at the two ends of a load."""
