# Removes cephra's mounts, gateways, file system, pools and key. The cluster and all else in it stay.
clean:
  cephra_step.runner:
    - name: cephra.clean
