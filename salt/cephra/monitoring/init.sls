include:
  - .influxdb
  - .grafana
