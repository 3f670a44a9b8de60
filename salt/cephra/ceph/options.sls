{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}

cephra options of each OSD:
  cephra_ceph.configured: []
