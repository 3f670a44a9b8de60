"""The search for the most IOPS within a latency limit. docs/design/latency-search.md gives the method."""
