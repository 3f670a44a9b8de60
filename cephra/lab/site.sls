# The site of the lab. Edit it freely; `cephra lab up` writes it again only if it is missing.
cephra:
  ra: lab
  roles:
    mon: node*
    osd: node*
    client: node*
  networks:
    public: 192.0.2.0/24
  drives:
    paths: [/dev/loop*]
  influxdb:
    url: http://127.0.0.1:18086
  run:
    patience: 2m
    settle: 20s

  # The image is made locally and shared with the nodes, so there is nothing to pull and no digest.
  cephadm:
    image: localhost/cephra-lab/ceph:18
    pull: false
    bootstrap_arguments: [--skip-firewalld]
  # LVM needs device-mapper, which the nodes would share with the host.
  layout:
    method: raw
  ceph:
    config:
      mon:
        mon_data_avail_warn: 5
      mgr:
        mgr/cephadm/use_repo_digest: false
      # Each node sees all of the host's memory as its own.
      osd:
        osd_memory_target: 1GiB

  # Each paper's test plan, cut down to a minute or so.
  overrides:
    micron-9300: &shortened
      pools:
        cephra: {pg_num: 32}
      baseline:
        drives: {ramp: 0s, runtime: 1s, span: 256MiB, precondition: false}
        network: {runtime: 1s}
      benchmark:
        iterations: 1
        ramp: 1s
        runtime: 4s
        limits: {clients: 3, queue_depth: 8, points: 1}
        images: {size: 128MiB}
        objects: {size: 384MiB}
    micron-9200: *shortened
    supermicro-ultra: *shortened
    supermicro-ultra-3x: *shortened
    samsung-pm953-iops: *shortened
    samsung-pm953-throughput: *shortened
    ceph-reef-rbd: *shortened
    ceph-reef-s3: &shortened_s3
      <<: *shortened
      s3: {gateways_per_host: 1, index_pg_num: 8}
      benchmark:
        iterations: 1
        ramp: 1s
        runtime: 4s
        limits: {clients: 3, queue_depth: 2}
        objects: {size: 96MiB}
    ceph-squid-s3: *shortened_s3
    ceph-1tibps:
      <<: *shortened
      pools:
        cephra: {pg_num: 32}
        cephra-ec: {pg_num: 16}
