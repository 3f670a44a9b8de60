{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('monitoring') }}

{%- if 'influxdb' in node.monitoring %}
{%- set address_file = '/etc/systemd/system/influxdb.service.d/cephra_address.conf' %}
# Until InfluxDB has an admin, anyone who reaches it can become that. So it starts on loopback, and the package, which
# starts it, comes after these settings.
cephra influxdb settings:
  file.managed:
    - name: /etc/systemd/system/influxdb.service.d/cephra.conf
    - source: salt://cephra/monitoring/files/influxdb.conf.jinja
    - template: jinja
    - makedirs: true

cephra influxdb on loopback for new settings:
  file.absent:
    - name: {{ address_file }}
    - onchanges: [cephra influxdb settings]

cephra influxdb on loopback for a new installation:
  file.absent:
    - name: {{ address_file }}
    - unless: test -e /usr/bin/influxd

cephra influxdb package:
  pkg.installed:
    - name: influxdb
    # Otherwise Ubuntu's needrestart restarts the services whose libraries were upgraded.
    - env: {NEEDRESTART_SUSPEND: "1"}
    - require:
      - cephra influxdb settings
      - cephra influxdb on loopback for new settings
      - cephra influxdb on loopback for a new installation

cephra influxdb:
  service.running:
    - name: influxdb
    - enable: true
    - require: [cephra influxdb package]
    - watch: [cephra influxdb settings]

cephra influxdb users:
  cephra_monitoring.influxdb_ready:
    - require: [cephra influxdb]

cephra influxdb address:
  file.managed:
    - name: {{ address_file }}
    - source: salt://cephra/monitoring/files/influxdb-address.conf.jinja
    - template: jinja
    - require: [cephra influxdb users]

cephra influxdb on its address:
  service.running:
    - name: influxdb
    - watch: [cephra influxdb address]

cephra influxdb is back:
  cephra_monitoring.influxdb_ready:
    - onchanges: [cephra influxdb on its address]
{%- endif %}
