# Ends the orchestration that is at work, or clears up after one that crashed. Finished points are kept.
abort:
  cephra_step.runner:
    - name: cephra.abort
