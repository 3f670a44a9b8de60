"""All that can pass or fail: thresholds, regressions and the acceptance of hardware."""
