# Each OSD writes to its own drive for a moment, which shows one that is slower than its siblings.
include:
  - orch.check
  - orch.report

each OSD by itself:
  cephra_step.runner:
    - name: cephra.osd_baseline
    - failhard: true
