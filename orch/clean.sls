# Removes cephra's pools, with their data, and its key. The cluster and all else in it stay.
clean:
  cephra_step.runner:
    - name: cephra.clean
