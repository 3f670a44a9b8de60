{%- from 'cephra/map.jinja' import node with context %}
include:
  - .packages
{%- if not node.existing %}
  - .time
  - .registries
{%- endif %}
{%- if node.image.get('pull') %}
  - .image
{%- endif %}
{%- if node.may_tune %}
  - .tuning
  - .boot
{%- endif %}
