{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('admin') }}{{ needs('ssh_public_key') }}
# Ceph's options. A secret one has no value here: its state reads that from the pillar.

{%- for option in node.admin.options %}
{{ ('cephra option ' ~ option.who ~ ' ' ~ option.name) | json }}:
  cephra_ceph.option_present:
    - planned: true
{%- for argument, value in option.items() %}
    - {{ argument }}: {{ value | json }}
{%- endfor %}
{%- endfor %}

# The planned options are set together and fail together, so the last one stands for all.
{%- set last = node.admin.options | last %}
cephra old options:
  cephra_ceph.old_options_absent:
    - require:
      - id: {{ ('cephra option ' ~ last.who ~ ' ' ~ last.name) | json }}
