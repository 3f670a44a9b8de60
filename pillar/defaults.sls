# What holds unless the RA or the site says otherwise. docs/reference/pillar.md describes every key.
cephra:
  cephadm:
    pull: true
    deadline: 30m
  time:
    max_offset: 1s
  influxdb:
    database: cephra

  layout:
    method: lvm
    osds_per_drive: 1
  baseline:
    drives:
      ramp: 30s
      runtime: 2m
    network:
      runtime: 10s
      streams: 4
  benchmark:
    iterations: 1
    ramp: 30s
    runtime: 2m
    drop_caches: false
    images:
      size: 50GiB
    objects:
      size: 500GiB
