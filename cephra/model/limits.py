"""The greatest counts that settings may give. Each is far above real use, and small enough to plan with at once.

docs/reference/settings.md lists them.
"""

MOST_HOSTS = 10_000
"""Of one role."""
MOST_DRIVES_PER_HOST = 1_000
MOST_OSDS = 1_000_000
MOST_CLIENTS = 100_000
MOST_QUEUE_DEPTH = 65_536
MOST_JOBS = 1_024
"""Of fio on one bare drive."""
MOST_COUNT = 2**20
"""Of anything that has no limit of its own, such as placement groups."""
MOST_SWEPT_VALUES = 1_000
MOST_LISTED = 10_000
"""Values in a list that is not swept."""
MOST_NAMED = 1_000
"""Pools, workloads, drive tests, experiments or thresholds."""
MOST_MEASUREMENTS = 100_000
"""Points times iterations."""
