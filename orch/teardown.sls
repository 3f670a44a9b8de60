# Destroys the cluster and its data. It needs the cluster's fsid under cephra:confirm, and names it if that is missing.
teardown:
  cephra_step.runner:
    - name: cephra.teardown
