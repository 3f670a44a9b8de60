{%- from 'cephra/map.jinja' import share with context %}
# All that this minion's roles must have before a benchmark. orch.benchmark applies it as a dry run.
include:
  - cephra.node
{%- if 'admin' in share.roles %}
  - cephra.ceph
{%- endif %}
{%- if 'client' in share.roles %}
  - cephra.client
{%- endif %}
