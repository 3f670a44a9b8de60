{%- from 'cephra/map.jinja' import node, system with context %}
include:
  - .packages

# Enabled first. That gives the unit an alias, and systemd can lose track of a running unit that gains one.
cephra time sync enabled:
  service.enabled:
    - name: {{ system.chrony_service }}
    - require:
      - sls: cephra.node.packages

cephra time sync:
  service.running:
    - name: {{ system.chrony_service }}
    - require: [cephra time sync enabled]

{%- if node.time_servers %}
cephra time servers:
  file.managed:
    - name: {{ system.chrony_servers }}
    - contents:
{%- for server in node.time_servers %}
      - server {{ server }} iburst prefer
{%- endfor %}
    - require:
      - sls: cephra.node.packages
    - watch_in:
      - service: cephra time sync

cephra time servers in use:
  file.append:
    - name: {{ system.chrony_config }}
    - text: include {{ system.chrony_servers }}
    - require:
      - file: cephra time servers
    - watch_in:
      - service: cephra time sync
{%- endif %}
