{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}

cephra OSDs:
  cephra_ceph.osds_present:
    - drives_verified: {{ ('cephra_orch' in pillar) | json }}
