{%- from 'cephra/map.jinja' import share with context %}
include:
  - .packages
{%- if not share.existing %}
  - .time
  - .registries
{%- endif %}
{%- if share.image.get('pull') %}
  - .image
{%- endif %}
{%- if share.may_tune %}
  - .tuning
  - .boot
{%- endif %}
