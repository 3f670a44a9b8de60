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

{%- for service in ('gateways', 'file_system') if service in node.admin %}

cephra {{ service | replace('_', ' ') }}:
  cephra_ceph.{{ service }}_present:
    - require:
      - cephra_ceph: cephra pool *
{%- endfor %}
