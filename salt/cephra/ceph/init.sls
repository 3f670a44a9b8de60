# For the admin host. Every host of the cluster needs cephra.ceph.access first.
include:
  - .cluster
  - .osds
  - .storage
