{%- from 'cephra/map.jinja' import share with context %}
include:
  - .packages
{%- if not share.existing %}
  - .time
  - .registries
{%- endif %}
  - .tuning
  - .boot
