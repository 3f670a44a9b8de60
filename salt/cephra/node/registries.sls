{%- from 'cephra/map.jinja' import node with context %}

cephra registries:
{%- if node.get('registries') %}
  file.managed:
    - contents_pillar: cephra:minion:registries
    - makedirs: true
{%- else %}
  file.absent:
{%- endif %}
    - name: /etc/containers/registries.conf.d/cephra.conf

{%- for host in node.image.get('certified', []) %}
cephra certificate of {{ host }}:
  file.managed:
    - name: {{ ('/etc/containers/certs.d/' ~ host ~ '/cephra.crt') | json }}
    - contents_pillar: cephra:minion:image:certificate
    - makedirs: true
{%- endfor %}
