{%- from 'cephra/map.jinja' import needs, node, system with context %}
{{- needs('ssh_public_key') }}

# Enabled first. That gives the unit an alias, and systemd can lose track of a running unit that gains one.
cephra ssh server enabled:
  service.enabled:
    - name: {{ system.ssh_service }}

cephra ssh server:
  service.running:
    - name: {{ system.ssh_service }}
    - require: [cephra ssh server enabled]

{#- An adopted cluster has its own way in, and often another user than root. #}
{%- if not node.adopted %}

cephra key of cephadm:
  ssh_auth.present:
    - name: {{ node.ssh_public_key | json }}
    - user: root
{%- endif %}
