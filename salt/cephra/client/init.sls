{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('client') }}

# Apart from /etc/ceph, which belongs to cephadm or to whatever else this host does.
cephra client config:
  file.managed:
    - name: /etc/cephra/ceph.conf
    - makedirs: true
    - contents: |
        [global]
        fsid = {{ node.fsid }}
        mon_host = {{ node.client.mon_host }}
        keyring = /etc/cephra/keyring

cephra client key:
  file.managed:
    - name: /etc/cephra/keyring
    - makedirs: true
    - mode: '0600'
    - contents_pillar: cephra:minion:client:keyring
    - show_changes: false

cephra client access to services:
{%- if 'clients' in node.client %}
  file.managed:
    - name: /etc/cephra/clients.json
    - makedirs: true
    - mode: '0600'
    - contents_pillar: cephra:minion:client:clients
    - show_changes: false
{%- else %}
  file.absent:
    - name: /etc/cephra/clients.json
{%- endif %}
