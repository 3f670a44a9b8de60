"""The time budget: it measures the most telling points first. docs/design/time-budget.md gives the method."""
