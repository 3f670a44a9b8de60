{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}{{ needs('ssh_public_key') }}

cephra OSDs:
  cephra_ceph.osds_present:
    - drives_verified: {{ ('cephra_orch' in pillar) | json }}
