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

  overrides:
    micron-9300:
      pools:
        cephra: {pg_num: 32}
      baseline:
        drives: {ramp: 1s, runtime: 2s, span: 256MiB}
        network: {runtime: 1s}
      benchmark:
        iterations: 1
        images: {count: 3, size: 256MiB}
        objects: {size: 512MiB}
        ramp: 1s
        runtime: 4s
        workloads:
          4k-random-write: {clients: [1, 3]}
          4k-random-read: {clients: 3, queue_depth: [1, 32]}
          4k-random-70-30: {clients: 3, queue_depth: [1, 32]}
          4m-object-write: {clients: 2, queue_depth: 4}
          4m-object-random-read: {clients: 2, queue_depth: 4}
          4m-object-sequential-read: {clients: 2, queue_depth: 4}
