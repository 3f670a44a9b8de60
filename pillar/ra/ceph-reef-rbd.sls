cephra:
  extends: ceph-lab-mako
  about:
    title: Reef on 60 NVMe drives, through librbd
    source: 'Mark Nelson, "Ceph Reef Freeze Part 1: RBD Performance", ceph.io, 27 March 2023'
    software: Reef at its feature freeze (9d5a260e), on CentOS Stream 8, deployed by CBT
    assumptions:
      - It gives no number of monitors and no baselines. Its 8GB memory target is read as 8 GiB.
      - Of its tuned profile network-latency, cephra sets the CPU governor.
      - It gives no ramp and no image size. Its 4094304 bytes are read as 4 MiB.
      - Its text has figures for four of its twelve tests, and only those are here. GB/s is read as 10^9 bytes.
      - Its synchronous write is an ordinary one here, as librbd takes no notice of O_SYNC.
    figures:
      cores for each OSD: 1 to 1.5 for large reads, 3 to 4 for large writes, over 7 for small reads, nearly 11 for small writes
      4k-sync-write, tail: 0.469 ms at the 99th percentile, 0.750 ms at the 99.9th

  ceph:
    config:
      client:
        rbd_cache: false
  pools:
    cephra: {size: 3, pg_num: 16384}

  benchmark:
    iterations: 3
    runtime: 5m
    workloads:
      4m-sequential-read: &large {tool: rbd, mode: read, block_size: 4MiB, clients: 60, queue_depth: 128}
      4m-sequential-write: {<<: *large, mode: write}
      4k-random-read: {<<: *large, mode: randread, block_size: 4KiB}
      4k-random-write: {<<: *large, mode: randwrite, block_size: 4KiB}
      4k-sync-write: {tool: rbd, mode: write, block_size: 4KiB, clients: 1, queue_depth: 1}

  published:
    4m-sequential-read: [{bytes_per_s: 71GB}]
    4m-sequential-write: [{bytes_per_s: 25GB}]
    4k-random-read: [{iops: 4400000}]
    4k-random-write: [{iops: 800000}]
    4k-sync-write: [{lat_mean_s: 0.418ms}]
