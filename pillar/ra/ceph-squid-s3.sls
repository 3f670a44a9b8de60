cephra:
  about:
    title: Squid on 288 NVMe drives, erasure-coded, through 48 gateways
    source: 'Daniel Alexander Parkes and Anthony D''Atri, "Benchmarking the Ceph Object Gateway", parts 1 and 2, ceph.io, September 2025'
    software: IBM Storage Ceph 19.2.0-52 on RHEL 9.5; elbencho 3.0-26
    assumptions:
      - This is the largest of its three clusters, with the 2+2 profile of its best figures, and TLS.
      - Its figure for small GETs was measured without TLS. Set `s3.tls` to false to repeat that one.
      - Its eight clients had 128 threads and a bucket each. cephra-load has one core for a client, so here they are 128 of depth 8.
      - Eight of its thirteen load hosts were in use. They reach the gateways directly here, with no ingress service.
      - It gives no number of monitors, no times, no size of the data and no baselines.
    figures:
      4 MiB objects, 4 to 12 nodes: GET from about 39 to 113 GiB/s, PUT from about 15.5 to 50 GiB/s
      three replicas over 2+2, 4 nodes: 18% more PUT and 37% more GET at 64 KiB; 6% and 22% at 4 MiB
      a gateway's cores at 64 KiB: nearly 10 for GET, under 3 for PUT
    errata:
      32m-get: >-
        Its summary says about 115 GiB/s, and its results 111. It says that a host's card carries 100 Gb/s over both ports,
        which is too little for that once gateways and erasure coding have taken their share. Both ports count here.
  hardware:
    osd_hosts: 12
    drives_per_host: 24
    mon_hosts: 3
    client_hosts: 8
    cpu: Xeon Gold 6438N
    cores: 64
    numa_nodes: 2
    memory: 512GiB
    drive_size: 3.84TB
    link: 100Gb/s
    links:
      public: {count: 2}
      client: {count: 2}

  ceph:
    config:
      client.rgw:
        rgw_dynamic_resharding: false
  pools:
    cephra: {erasure: {k: 2, m: 2}, pg_num: 32768}
  s3:
    gateways_per_host: 4
    index_pg_num: 1024
    tls: true

  baseline:
    drives:
      tests:
        4m-random-read: {mode: randread, block_size: 4MiB, queue_depth: 32}
        4m-random-write: {mode: randwrite, block_size: 4MiB, queue_depth: 32}
  benchmark:
    runtime: 5m
    objects: {size: 8TiB}
    workloads:
      32m-put: &large {tool: s3, mode: put, block_size: 32MiB, clients: 128, queue_depth: 8, buckets: 8}
      32m-get: {<<: *large, mode: get}
      64k-put: {<<: *large, block_size: 64KiB}
      64k-get: {<<: *large, block_size: 64KiB, mode: get}

  published:
    32m-put: [{bytes_per_s: 65.8GiB}]
    32m-get: [{bytes_per_s: 111GiB}]
    64k-put: [{iops: 86600, lat_mean_s: 8ms}]
    64k-get: [{iops: 391000, lat_mean_s: 2ms}]
