{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}{{ needs('ssh_public_key') }}

cephra options of each OSD:
  cephra_ceph.configured: []
