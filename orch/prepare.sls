include:
  - orch.check

packages, time and tuning:
  cephra_step.states:
    - role: all
    - sls: cephra.node
    - failhard: true

# With nvme-cli installed, the drives can tell their wear and whether they manage namespaces.
drives in detail:
  cephra_step.runner:
    - name: cephra.resurvey
    - failhard: true

# Only once every host has its MTU.
paths:
  cephra_step.states:
    - role: all
    - sls: cephra.node.paths
    - failhard: true

# What the check had to take on trust: that chrony finds its servers, and that the ports open.
clocks and ports:
  cephra_step.runner:
    - name: cephra.verify
    - failhard: true
