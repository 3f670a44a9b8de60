{%- from 'cephra/map.jinja' import share with context %}

cephra registries:
{%- if share.get('registries') %}
  file.managed:
    - contents_pillar: cephra:minion:registries
    - makedirs: true
{%- else %}
  file.absent:
{%- endif %}
    - name: /etc/containers/registries.conf.d/cephra.conf
