# Validates the settings and surveys every host. Lists all that is wrong, and changes nothing.
check:
  cephra_step.runner:
    - name: cephra.check
    - failhard: true
