{%- from 'cephra/map.jinja' import node, system with context %}
{%- set repository = node.repository %}
# Ceph's own packages, of exactly the planned version.

cephra repository key:
  file.managed:
    - name: {{ system.repository.key }}
    - source: {{ repository.key | json }}
    - skip_verify: true
    - makedirs: true

{%- for path in system.repository.sources %}
cephra repository {{ path }}:
  file.managed:
    - name: {{ path }}
    - source: salt://cephra/node/files/{{ path.rpartition('/')[2] }}.jinja
    - template: jinja
    - context: {{ {'repository': repository, 'key': system.repository.key} | json }}
    - require: [cephra repository key]
{%- endfor %}

{%- for name in system.repository.packages %}
cephra repository {{ name }}:
  pkg.installed:
    - name: {{ name }}
{%- if 'epel_url' in repository %}
    # RHEL's own sources lack it.
    - sources: {{ [{name: repository.epel_url}] | json }}
    - unless: rpm --query {{ name }}
{%- endif %}
{%- endfor %}
