{%- from 'cephra/map.jinja' import share with context %}
# For the admin host. Every host of a cluster that cephra builds needs cephra.ceph.access first.
include:
{%- if not share.existing %}
  - .cluster
  - .osds
{%- endif %}
  - .storage
