{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}

cephra OSDs:
  cephra_ceph.osds_present:
    - drives_verified: {{ ('cephra_orch' in pillar) | json }}

cephra pools:
  cephra_ceph.pools_present:
    - require: [cephra OSDs]

cephra key for load hosts:
  cephra_ceph.key_present:
    - require: [cephra pools]

cephra cluster ready:
  cephra_ceph.ready:
    - require: [cephra key for load hosts]
