{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('admin') }}

{%- if not node.existing %}
include:
  - .ready

cephra options in effect:
  cephra_ceph.osds_current: []

extend:
  cephra cluster ready:
    cephra_ceph:
      - require: [cephra key for load hosts]
{%- endif %}

{%- for name, pool in node.admin.pools.items() %}
cephra pool {{ name }}:
  cephra_ceph.pool_present:
    - planned: true
    - name: {{ name | json }}
{%- for argument, value in pool.items() %}
    - {{ argument }}: {{ value | json }}
{%- endfor %}
{%- if not node.existing %}
    - require: [cephra options in effect]
{%- endif %}
{%- endfor %}

cephra key for load hosts:
  cephra_ceph.key_present:
    - require:
      - cephra_ceph: cephra pool *

# The daemons that the load tools need. One may build on another, so each waits for the one before it.
{%- for role in node.admin.tool_services %}
cephra service {{ role }}:
  cephra_ceph.service_present:
    - name: {{ role }}
    - require:
      - cephra_ceph: cephra pool *
{%- if not loop.first %}
      - cephra service {{ loop.previtem }}
{%- endif %}
{%- endfor %}
