{%- from 'cephra/map.jinja' import node with context %}
# All that this minion's roles must have before a benchmark. orch.benchmark applies it as a dry run.
include:
  - cephra.node
{%- if 'admin' in node.roles %}
  - cephra.ceph
{%- endif %}
{%- if 'client' in node.roles %}
  - cephra.client
{%- endif %}
