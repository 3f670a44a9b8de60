{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('admin') }}{{ needs('ssh_public_key') }}
include:
  - .options

cephra bootstrap:
  cephra_ceph.bootstrapped:
    - require_in:
      - sls: cephra.ceph.options

# After the options, so that the daemons of the other hosts start with them.
cephra hosts:
  cephra_ceph.hosts_present:
    - require: [cephra old options]

{%- for host in node.admin.hosts %}
{%- for label in host.labels %}
{{ ('cephra label ' ~ label ~ ' on ' ~ host.name) | json }}:
  cephra_ceph.label_present:
    - planned: true
    - name: {{ label }}
    - host: {{ host.name | json }}
    - require: [cephra hosts]
{%- endfor %}
{%- endfor %}

# After the new labels, so that a role that moves is never without a host.
cephra old labels:
  cephra_ceph.old_labels_absent:
    - require:
      - cephra_ceph: cephra label *

cephra monitors and managers:
  cephra_ceph.monitors_and_managers_present:
    - require: [cephra old labels]
