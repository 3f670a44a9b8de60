include:
  - orch.check

access for cephadm:
  cephra_step.states:
    - role: cluster
    - sls: cephra.ceph.access
    - failhard: true

bootstrap, hosts and monitors:
  cephra_step.states:
    - role: admin
    - sls: cephra.ceph.cluster
    - failhard: true

wipe for OSDs:
  cephra_step.runner:
    - name: cephra.wipe
    - failhard: true

# Right before the step that writes them.
drives still blank:
  cephra_step.states:
    - role: osd
    - sls: cephra.drives
    - failhard: true

OSDs, pools and key:
  cephra_step.states:
    - role: admin
    - sls: cephra.ceph.storage
    - failhard: true

load hosts:
  cephra_step.states:
    - role: client
    - sls: cephra.client
    - failhard: true
