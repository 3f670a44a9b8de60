{%- from 'cephra/map.jinja' import node with context %}
# For the admin host. Every host of a cluster that cephra builds needs cephra.ceph.access first.
include:
{%- if not node.existing %}
  - .cluster
  - .osds
{%- endif %}
  - .storage
