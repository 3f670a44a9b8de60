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

{%- for host in share.image.get('certified', []) %}
cephra certificate of {{ host }}:
  file.managed:
    - name: {{ ('/etc/containers/certs.d/' ~ host ~ '/cephra.crt') | json }}
    - contents_pillar: cephra:minion:image:certificate
    - makedirs: true
{%- endfor %}
