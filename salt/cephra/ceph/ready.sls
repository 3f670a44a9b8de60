{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}

cephra cluster ready:
  cephra_ceph.ready:
    - order: last
