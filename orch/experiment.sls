# Measures each variant of cephra:experiment, and ends on the site's own settings. It does its own check.
include:
  - orch.report

variants:
  cephra_step.runner:
    - name: cephra.experiment
    - failhard: true
