# InfluxDB and Grafana: installed on the monitoring host, or the site's own given the dashboards.
include:
  - orch.check

monitoring:
  cephra_step.runner:
    - name: cephra.monitoring
    - failhard: true
