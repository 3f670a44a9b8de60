{%- from 'cephra/map.jinja' import needs, share with context %}
{{- needs('admin') }}

{%- if not share.existing %}
include:
  - .ready

cephra options in effect:
  cephra_ceph.osds_current:
    - require_in:
      - cephra_ceph: cephra pools

extend:
  cephra cluster ready:
    cephra_ceph:
      - require: [cephra key for load hosts]
{%- endif %}

cephra pools:
  cephra_ceph.pools_present: []

cephra key for load hosts:
  cephra_ceph.key_present:
    - require: [cephra pools]

{%- for service in ('gateways', 'file_system') if service in share.admin %}

cephra {{ service | replace('_', ' ') }}:
  cephra_ceph.{{ service }}_present:
    - require: [cephra pools]
{%- endfor %}
