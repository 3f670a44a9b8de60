"""Builds the cluster from its admin host. Each module compares one part with the plan."""
