{%- from 'cephra/map.jinja' import share, system with context %}
include:
  - .packages

cephra time sync:
  service.running:
    - name: {{ system.chrony_service }}
    - enable: true
    - require:
      - sls: cephra.node.packages

{%- if share.time_servers %}
cephra time servers:
  file.blockreplace:
    - name: {{ system.chrony_config }}
    - marker_start: '# cephra: start'
    - marker_end: '# cephra: end'
    - append_if_not_found: true
    - content: |
{%- for server in share.time_servers %}
        server {{ server }} iburst prefer
{%- endfor %}
    - require:
      - sls: cephra.node.packages
    - watch_in:
      - service: cephra time sync
{%- endif %}
