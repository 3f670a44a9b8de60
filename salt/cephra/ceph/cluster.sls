{%- from 'cephra/map.jinja' import needs with context %}
{{- needs('admin') }}{{ needs('ssh_public_key') }}

cephra bootstrap:
  cephra_ceph.bootstrapped: []

# Before the other daemons, so that they start with these.
cephra options:
  cephra_ceph.configured:
    - require: [cephra bootstrap]

cephra hosts:
  cephra_ceph.hosts_present:
    - require: [cephra options]

cephra monitors and managers:
  cephra_ceph.services_present:
    - require: [cephra hosts]
