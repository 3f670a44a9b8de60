# The hardware without Ceph: what no cluster on it can exceed.
include:
  - orch.check
  - orch.report

wipe for the baseline:
  cephra_step.runner:
    - name: cephra.wipe
    - failhard: true

drives, bare:
  cephra_step.runner:
    - name: cephra.drive_baseline
    - failhard: true

network, bare:
  cephra_step.runner:
    - name: cephra.network_baseline
    - failhard: true
