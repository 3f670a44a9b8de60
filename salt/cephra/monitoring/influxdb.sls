{%- from 'cephra/map.jinja' import needs, share with context %}
{{- needs('monitoring') }}

{%- if 'influxdb' in share.monitoring %}
# Before the package, which starts the server: it must never listen without a login.
cephra influxdb settings:
  file.managed:
    - name: /etc/systemd/system/influxdb.service.d/cephra.conf
    - source: salt://cephra/monitoring/files/influxdb.conf.jinja
    - template: jinja
    - makedirs: true

cephra influxdb package:
  pkg.installed:
    - name: influxdb
    - require: [cephra influxdb settings]

cephra influxdb:
  service.running:
    - name: influxdb
    - enable: true
    - require: [cephra influxdb package]
    - watch: [cephra influxdb settings]

cephra influxdb users:
  cephra_monitoring.influxdb_ready:
    - require: [cephra influxdb]
{%- endif %}
