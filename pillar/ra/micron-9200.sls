cephra:
  about:
    title: Micron 9200 MAX with FileStore, four nodes on 50 GbE
    source: Micron's technical brief on Ceph with NVMe SSDs, and its blog post of 11 January 2018
    software: Red Hat Ceph Storage 3.0 beta (Ceph 12.2.1) on RHEL 7.4, FileStore with 20 GB journals
    assumptions:
      - Neither text gives tuning, monitors, a baseline or a ramp. Ceph runs untuned, with cephra's defaults.
      - The sweeps are in charts that the texts lack. Their steps are chosen to hold the points that are quoted.
      - The object write figure is given without its clients; its rate and latency put them near 7.
    figures:
      usable capacity: 138 TB
      ultra-high-definition streams at 25 Mb/s: over 6,600, worked out from the read rate
      gain over the RA for Ceph Storage 2: 10% in read IOPS, 5% in write IOPS, 20% in object writes
    errata:
      4m-object-read: &objects >-
        Its GB/s is probably MiB/s divided by 1,000, which would make the rate 5% higher. That is an inference, so the
        printed figure is kept. rados bench overstated latency until 2020 (ceph PR 32928), so today's can be lower at the same rate.
      4m-object-write: *objects
  hardware:
    osd_hosts: 4
    drives_per_host: 6
    mon_hosts: 3
    client_hosts: 10
    cpu: 2 x Xeon Broadwell
    cores: 44
    numa_nodes: 2
    drive: Micron 9200 MAX
    drive_size: 6.4TB
    link: 50Gb/s
  layout:
    osds_per_drive: 2
  ceph:
    config:
      osd:
        osd_objectstore: filestore
        osd_journal_size: 20480
  pools:
    cephra: {size: 2, pg_num: 8192}

  baseline:
    drives:
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 4, queue_depth: 32}
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 4, queue_depth: 32}
  benchmark:
    runtime: 10m
    images: {count: 100, size: 50GB}
    objects: {size: 5TB}
    workloads:
      4k-random-read: {tool: rbd, mode: randread, block_size: 4KiB, clients: 100, queue_depth: [1, 2, 4, 8, 16, 32]}
      4k-random-write: {tool: rbd, mode: randwrite, block_size: 4KiB, clients: [10, 20, 30, 40, 50, 60], queue_depth: 32}
      4m-object-read: {tool: rados, mode: read, block_size: 4MiB, clients: 8, queue_depth: [4, 8, 12, 16]}
      4m-object-write: {tool: rados, mode: write, block_size: 4MiB, clients: [2, 4, 6, 7, 8, 10], queue_depth: 8}

  published:
    4k-random-read:
      - {queue_depth: 16, iops: 1300000, lat_mean_s: 1.2ms, cpu_percent: 90, note: just over}
    4k-random-write:
      - {clients: 30, iops: 254000, lat_mean_s: 3.8ms, cpu_percent: 90, note: just under}
    4m-object-read:
      - {queue_depth: 12, bytes_per_s: 20GB, lat_mean_s: 18.3ms, cpu_percent: 20, note: just over}
    4m-object-write:
      - {clients: 7, bytes_per_s: 5.5GB, lat_mean_s: 41ms, cpu_percent: 30, note: just under}

  sizing:
    # The brief's "How We Tested" calls this the best mix of IOPS and latency. Its other figures are peaks.
    loads:
      4k-random-write: {clients: 30}
    # Its section on video streaming.
    streams: {SD: 3Mb/s, HD: 5Mb/s, UHD: 25Mb/s}
