{%- from 'cephra/map.jinja' import node with context %}
include:
  - .packages
  - .registries

# On all hosts at once, and before the baselines. cephadm would pull it host by host, hours later.
cephra image:
  cephra_ceph.image_present:
    - require:
      - sls: cephra.node.packages
      - sls: cephra.node.registries
