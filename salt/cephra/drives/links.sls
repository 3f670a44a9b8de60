{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('links') }}
# The same names on every host, so that one spec serves them all and cephadm builds them side by side.

{%- for link, path in node.links.items() %}
cephra link {{ link }}:
  file.symlink:
    - name: {{ link }}
    - target: {{ path | json }}
    - makedirs: true
{%- else %}
cephra needs no links:
  test.nop: []
{%- endfor %}
