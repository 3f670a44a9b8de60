# Needs no role and no plan, so it works on a host that has left the site.
include:
  - cephra.node.clean
  - cephra.ceph.clean
  - cephra.client.clean
