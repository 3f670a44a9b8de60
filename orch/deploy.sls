# From bare nodes to results. The first failure ends it.
include:
  - orch.check
  - orch.monitoring
  - orch.prepare
  - orch.baseline
  - orch.cluster
  - orch.osds
  - orch.benchmark
  - orch.report
