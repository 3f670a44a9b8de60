{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}

include:
  - .ready

cephra options in effect:
  cephra_ceph.osds_current: []

cephra pools:
  cephra_ceph.pools_present:
    - require: [cephra options in effect]

cephra key for load hosts:
  cephra_ceph.key_present:
    - require: [cephra pools]
    - require_in:
      - cephra_ceph: cephra cluster ready
