# Closes the run of this orchestration. On its own, it shows the latest run.
results:
  cephra_step.runner:
    - name: cephra.report
    - order: last
