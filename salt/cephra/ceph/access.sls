{%- from 'cephra/map.jinja' import needs, share, system with context %}
{{- needs('ssh_public_key') }}

cephra ssh server:
  service.running:
    - name: {{ system.ssh_service }}
    - enable: true

cephra key of cephadm:
  ssh_auth.present:
    - name: {{ share.ssh_public_key | json }}
    - user: root
