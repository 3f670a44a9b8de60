cephra:
  about:
    title: 1 TiB/s from 63 nodes, replicated and erasure-coded
    source: 'Mark Nelson, "Ceph: A Journey to 1 TiB/s", ceph.io, 19 January 2024'
    software: Ceph 17.2.7, rebuilt with RocksDB optimised, on Ubuntu 20.04
    assumptions:
      - Each published figure is the best over several tunings. This is the tuning that reached 1 TiB/s.
      - The post tests its two pools on separate clusters, with 4 or 5 messenger threads for erasure coding.
      - It gives no PG count for erasure coding, no ramp and no baseline method.
      - The image size follows from the 16 TiB that its cluster held. Its 8GB memory target is read as 8 GiB.
      - It turns C-states off in the firmware, which cephra can only report, and the IOMMU in the kernel.
    figures:
      30 OSDs, separate load hosts: 63 and 15 GiB/s; 1.9M and 248K IOPS
      100 OSDs, separate load hosts: 214 and 46 GiB/s; 5.8M and 745K IOPS
      320 OSDs, separate load hosts: 635 and 133 GiB/s; 16.6M and 2.4M IOPS
      4 MiB reads with the messenger encrypting: about 750 GiB/s
      iperf: just under 200 Gb/s a node, over two links
  hardware:
    osd_hosts: 63
    drives_per_host: 10
    mon_hosts: 3
    client_hosts: 63
    colocated: true
    cpu: EPYC 9454P
    cores: 48
    threads: 96
    memory: 192GiB
    drive: Dell Enterprise NVMe Read Intensive AG
    drive_size: 15.36TB
    link: 100Gb/s
    links:
      public: {count: 2}
    iommu: false
    c_states: false

  os:
    kernel_arguments: [amd_iommu=off]
  ceph:
    config:
      osd:
        osd_memory_target: 8GiB
        osd_op_num_shards: 8
        osd_op_num_threads_per_shard: 2
        ms_async_op_threads: 3
  pools:
    cephra: {size: 3, pg_num: 262144}
    cephra-ec: {erasure: {k: 6, m: 2}}

  baseline:
    drives:
      tests:
        4m-random-read: {mode: randread, block_size: 4MiB, queue_depth: 32}
        4m-random-write: {mode: randwrite, block_size: 4MiB, queue_depth: 32}
  benchmark:
    runtime: 5m
    images: {size: 32GiB}
    workloads:
      4m-random-read: &large {tool: rbd, mode: randread, block_size: 4MiB, clients: 504, queue_depth: 128}
      4m-sequential-write: {<<: *large, mode: write}
      4k-random-read: &small {<<: *large, block_size: 4KiB}
      4k-random-write: {<<: *small, mode: randwrite}
      ec-4m-random-read: {<<: *large, pool: cephra-ec}
      ec-4m-sequential-write: {<<: *large, mode: write, pool: cephra-ec}
      ec-4k-random-read: {<<: *small, pool: cephra-ec}
      ec-4k-random-write: {<<: *small, mode: randwrite, pool: cephra-ec}

  published:
    4m-random-read: [{bytes_per_s: 1025GiB}]
    4m-sequential-write: [{bytes_per_s: 270GiB}]
    4k-random-read: [{iops: 25500000}]
    4k-random-write: [{iops: 4900000}]
    ec-4m-random-read: [{bytes_per_s: 547GiB}]
    ec-4m-sequential-write: [{bytes_per_s: 387GiB}]
    ec-4k-random-read: [{iops: 3400000}]
    ec-4k-random-write: [{iops: 936000}]
