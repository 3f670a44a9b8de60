# The daemons go only by orch.teardown, which passes the key.
{%- if 'ssh_public_key' in pillar.get('cephra_orch', {}) %}
cephra no key of cephadm:
  ssh_auth.absent:
    - name: {{ pillar.cephra_orch.ssh_public_key | json }}
    - user: root
{%- endif %}

cephra no links:
  file.absent:
    - name: /dev/cephra
