# Searches for better settings within `tune.budget`, and ends on the site's own. It does its own check.
include:
  - orch.report

trials:
  cephra_step.runner:
    - name: cephra.tune
    - failhard: true
