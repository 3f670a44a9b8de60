include:
  - orch.check
  - orch.report

workloads:
  cephra_step.runner:
    - name: cephra.benchmark
    - failhard: true
