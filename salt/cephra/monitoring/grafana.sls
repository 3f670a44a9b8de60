{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('monitoring') }}

{%- if 'grafana' in node.monitoring %}
include:
  - .influxdb

cephra grafana settings:
  file.managed:
    - name: /etc/systemd/system/grafana-server.service.d/cephra.conf
    - source: salt://cephra/monitoring/files/grafana.conf.jinja
    - template: jinja
    - makedirs: true

cephra grafana package:
  pkg.installed:
    - name: grafana
    # Otherwise Ubuntu's needrestart restarts the services whose libraries were upgraded.
    - env: {NEEDRESTART_SUSPEND: "1"}
    - require: [cephra grafana settings]

{%- for path, key in (
  ('cephra-password', 'password'),
  ('provisioning/datasources/cephra.yaml', 'provisioning:datasources'),
  ('provisioning/dashboards/cephra.yaml', 'provisioning:dashboards'),
) %}
cephra grafana {{ key | replace(':', ' ') }}:
  file.managed:
    - name: /etc/grafana/{{ path }}
    - contents_pillar: cephra:minion:monitoring:grafana:{{ key }}
    - group: grafana
    - mode: '0640'
    - show_changes: false
    - require:
      - cephra grafana package
{%- if 'influxdb' in node.monitoring %}
      # That state fails if InfluxDB would let Grafana write.
      - cephra influxdb users
{%- endif %}
    - watch_in:
      - service: cephra grafana
{%- endfor %}

cephra grafana dashboards:
  file.recurse:
    - name: {{ node.monitoring.grafana.dashboards }}
    - source: salt://cephra/monitoring/files/dashboards
    - clean: true
    - require: [cephra grafana package]

cephra grafana:
  service.running:
    - name: grafana-server
    - enable: true
    - require: [cephra grafana dashboards]
    - watch: [cephra grafana settings]

cephra grafana login:
  cephra_monitoring.grafana_ready:
    - require: [cephra grafana]
{%- endif %}
