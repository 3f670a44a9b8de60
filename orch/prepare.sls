include:
  - orch.check

packages, time and tuning:
  cephra_step.states:
    - role: all
    - sls: cephra.node
    - failhard: true
