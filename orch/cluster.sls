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

# Each drive is looked at once more, right before it is divided.
drives:
  cephra_step.states:
    - role: osd
    - sls: cephra.drives
    - failhard: true

volumes:
  cephra_step.runner:
    - name: cephra.resurvey
    - failhard: true

# Making namespaces undoes the baseline's preconditioning.
preconditioning:
  cephra_step.runner:
    - name: cephra.precondition
    - failhard: true

links:
  cephra_step.states:
    - role: osd
    - sls: cephra.drives.links
    - failhard: true

OSDs:
  cephra_step.states:
    - role: admin
    - sls: cephra.ceph.osds
    - failhard: true

# A symmetric layout needs the new OSDs' numbers.
OSD numbers:
  cephra_step.runner:
    - name: cephra.resurvey
    - failhard: true

options of each OSD:
  cephra_step.states:
    - role: admin
    - sls: cephra.ceph.options
    - failhard: true

restarts:
  cephra_step.runner:
    - name: cephra.restart
    - failhard: true

pools, key and health:
  cephra_step.states:
    - role: admin
    - sls: cephra.ceph.storage
    - failhard: true

load hosts:
  cephra_step.states:
    - role: client
    - sls: cephra.client
    - failhard: true
