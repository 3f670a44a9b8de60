# Every kind of test once, in about a minute. Its figures show that the road works, not what Ceph can do.
cephra:
  about:
    title: Small and quick, for the lab
  hardware:
    osd_hosts: 3
    drives_per_host: 1
    mon_hosts: 3
    client_hosts: 3
  layout:
    method: raw
  os:
    sysctl:
      net.ipv4.tcp_rmem: 4096 131072 16777216
      net.ipv4.tcp_wmem: 4096 65536 16777216
  ceph:
    config:
      osd:
        osd_memory_target: 1GiB
  pools:
    cephra: {size: 2, pg_num: 32}

  baseline:
    drives:
      ramp: 1s
      runtime: 2s
      span: 128MiB
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, queue_depth: 16}
        4k-random-write: {mode: randwrite, block_size: 4KiB, queue_depth: 16}
    network:
      runtime: 1s
      streams: 1

  benchmark:
    ramp: 1s
    runtime: 4s
    images: {size: 128MiB}
    objects: {size: 384MiB}
    workloads:
      4k-random-read: {tool: rbd, mode: randread, block_size: 4KiB, clients: 3, queue_depth: [1, 16]}
      4k-random-write: {tool: rbd, mode: randwrite, block_size: 4KiB, clients: 3, queue_depth: [1, 16]}
      4k-random-70-30: {tool: rbd, mode: randrw, read_percent: 70, block_size: 4KiB, clients: 3, queue_depth: [1, 16]}
      1m-object-write: {tool: rados, mode: write, block_size: 1MiB, clients: 3, queue_depth: 4}
      1m-object-sequential-read: {tool: rados, mode: read, block_size: 1MiB, clients: 3, queue_depth: 4}
      1m-object-random-read: {tool: rados, mode: randread, block_size: 1MiB, clients: 3, queue_depth: 4}
