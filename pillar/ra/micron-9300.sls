cephra:
  extends: micron-bluestore
  about:
    title: Micron 9300 MAX with BlueStore, four nodes on 100 GbE
    source: Micron reference architecture CCM004-676576390-11328, Rev. A, June 2019
    software: Red Hat Ceph Storage 3.2 (Ceph 12.2) on RHEL 7.6, fio 3.1
    assumptions:
      - The paper gives no times for its drive baseline, so cephra's defaults hold.
      - It names both two and four iperf3 instances. Four streams are used.
      - Its 15 TB of objects is probably counted after replication. It is taken as the size before, so that reads last longer.
      - It turns the Spectre and Meltdown patches off through debugfs. Today's kernels take arguments for that.
    figures:
      one drive's data sheet: 850,000 read and 310,000 write IOPS; 3.5 GB/s each way
      memory over data set: 10% (printed as 6.7%)
    errata:
      4k-random-read: The prose gives 0.33 ms for depth 32. The table, followed here, has that for depth 1.
      4k-random-70-30: The table prints the read and write latencies under each other's heading. They are corrected here.
      4m-object-write: &latency rados bench overstated latency until 2020 (ceph PR 32928), so today's can be lower at the same rate.
      4m-object-random-read: *latency
      4m-object-sequential-read: >-
        48.36 GiB/s is more than the 46.6 GiB/s that one 100 GbE public link on each of four nodes carries, and is kept
        as printed. At such rates the 15 TB are read in half of the ten minutes.
        rados bench overstated latency until 2020 (ceph PR 32928), so today's can be lower at the same rate.
  hardware:
    osd_hosts: 4
    drives_per_host: 10
    mon_hosts: 3
    client_hosts: 10
    cpu: 2 x Xeon Platinum 8168
    cores: 48
    threads: 96
    numa_nodes: 2
    mitigations: false
    memory: 384GiB
    drive: Micron 9300 MAX
    drive_size: 12.8TB
    data_sheet: {read_iops: 850000, write_iops: 310000, read_bytes_per_s: 3.5GB, write_bytes_per_s: 3.5GB, endurance: 144.8PB}
    link: 100Gb/s
    links:
      public: {count: 1}
      cluster: {count: 1}
      client: {speed: 50Gb/s}
  layout:
    method: namespaces
    osds_per_drive: 2
    db_percent: 4

  pools:
    cephra: {size: 2, pg_num: 8192}

  baseline:
    drives:
      tests:
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 8, queue_depth: 10}
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 8, queue_depth: 10}
        4m-sequential-write: {mode: write, block_size: 4MiB, jobs: 8, queue_depth: 8}
        4m-sequential-read: {mode: read, block_size: 4MiB, jobs: 8, queue_depth: 8}
    network:
      runtime: 1m
      streams: 4

  benchmark:
    iterations: 3
    ramp: 2m
    runtime: 10m
    drop_caches: true
    images: {count: 100, size: 75GB}
    objects: {size: 15TB}
    workloads:
      4k-random-write:
        {tool: rbd, mode: randwrite, block_size: 4KiB, clients: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100], queue_depth: 32, read_ahead: 0}
      4k-random-read:
        {tool: rbd, mode: randread, block_size: 4KiB, clients: 100, queue_depth: [1, 4, 8, 16, 32], read_ahead: 0}
      4k-random-70-30:
        {tool: rbd, mode: randrw, read_percent: 70, block_size: 4KiB, clients: 100, queue_depth: [1, 4, 8, 16, 32], read_ahead: 0}
      4m-object-write:
        {tool: rados, mode: write, block_size: 4MiB, clients: [2, 4, 6, 8, 10], queue_depth: 16, read_ahead: 128KiB}
      4m-object-random-read:
        {tool: rados, mode: randread, block_size: 4MiB, clients: 20, queue_depth: [4, 8, 16, 32], read_ahead: 128KiB}
      4m-object-sequential-read:
        {tool: rados, mode: read, block_size: 4MiB, clients: 20, queue_depth: [4, 8, 16, 32], read_ahead: 128KiB}

  published:
    4k-random-write:
      - {clients: 10, queue_depth: 32, iops: 294714, lat_mean_s: 1.08ms, lat_p95_s: 1.48ms, lat_p9999_s: 22.97ms, cpu_percent: 58.8}
      - {clients: 20, queue_depth: 32, iops: 369092, lat_mean_s: 1.73ms, lat_p95_s: 2.60ms, lat_p9999_s: 34.75ms, cpu_percent: 73.6}
      - {clients: 30, queue_depth: 32, iops: 405353, lat_mean_s: 2.36ms, lat_p95_s: 4.09ms, lat_p9999_s: 40.03ms, cpu_percent: 79.6}
      - {clients: 40, queue_depth: 32, iops: 426876, lat_mean_s: 3.00ms, lat_p95_s: 6.15ms, lat_p9999_s: 44.84ms, cpu_percent: 82.8}
      - {clients: 50, queue_depth: 32, iops: 441391, lat_mean_s: 3.62ms, lat_p95_s: 8.40ms, lat_p9999_s: 50.31ms, cpu_percent: 84.7}
      - {clients: 60, queue_depth: 32, iops: 451308, lat_mean_s: 4.25ms, lat_p95_s: 10.61ms, lat_p9999_s: 55.00ms, cpu_percent: 86.1}
      - {clients: 70, queue_depth: 32, iops: 458809, lat_mean_s: 4.88ms, lat_p95_s: 12.63ms, lat_p9999_s: 59.38ms, cpu_percent: 86.8}
      - {clients: 80, queue_depth: 32, iops: 464905, lat_mean_s: 5.51ms, lat_p95_s: 14.46ms, lat_p9999_s: 98.45ms, cpu_percent: 87.6}
      - {clients: 90, queue_depth: 32, iops: 471696, lat_mean_s: 6.11ms, lat_p95_s: 16.21ms, lat_p9999_s: 93.93ms, cpu_percent: 88.3}
      - {clients: 100, queue_depth: 32, iops: 477029, lat_mean_s: 6.71ms, lat_p95_s: 17.98ms, lat_p9999_s: 70.40ms, cpu_percent: 89.3}
    4k-random-read:
      - {clients: 100, queue_depth: 1, iops: 302598, lat_mean_s: 0.33ms, lat_p95_s: 2.00ms, lat_p9999_s: 3.30ms, cpu_percent: 14.1}
      - {clients: 100, queue_depth: 4, iops: 1044447, lat_mean_s: 0.38ms, lat_p95_s: 2.52ms, lat_p9999_s: 6.92ms, cpu_percent: 49.9}
      - {clients: 100, queue_depth: 8, iops: 1499703, lat_mean_s: 0.53ms, lat_p95_s: 3.96ms, lat_p9999_s: 17.10ms, cpu_percent: 75.3}
      - {clients: 100, queue_depth: 16, iops: 1898738, lat_mean_s: 0.84ms, lat_p95_s: 8.87ms, lat_p9999_s: 35.41ms, cpu_percent: 89.3}
      - {clients: 100, queue_depth: 32, iops: 2099444, lat_mean_s: 1.52ms, lat_p95_s: 20.80ms, lat_p9999_s: 240.86ms, cpu_percent: 93.2}
    4k-random-70-30:
      - {clients: 100, queue_depth: 1, iops: 207703, read_lat_mean_s: 0.37ms, write_lat_mean_s: 0.72ms,
         read_lat_p9999_s: 12.45ms, write_lat_p9999_s: 19.83ms, cpu_percent: 19.38}
      - {clients: 100, queue_depth: 4, iops: 556369, read_lat_mean_s: 0.49ms, write_lat_mean_s: 1.23ms,
         read_lat_p9999_s: 22.91ms, write_lat_p9999_s: 42.86ms, cpu_percent: 61.0}
      - {clients: 100, queue_depth: 8, iops: 702907, read_lat_mean_s: 0.71ms, write_lat_mean_s: 2.12ms,
         read_lat_p9999_s: 27.77ms, write_lat_p9999_s: 60.13ms, cpu_percent: 77.92}
      - {clients: 100, queue_depth: 16, iops: 831611, read_lat_mean_s: 1.13ms, write_lat_mean_s: 3.77ms,
         read_lat_p9999_s: 36.56ms, write_lat_p9999_s: 72.67ms, cpu_percent: 88.86}
      - {clients: 100, queue_depth: 32, iops: 903866, read_lat_mean_s: 2.11ms, write_lat_mean_s: 6.85ms,
         read_lat_p9999_s: 257.25ms, write_lat_p9999_s: 261.93ms, cpu_percent: 92.42}
    # GiB/s as in the tables, where the prose says GB/s.
    4m-object-write:
      - {clients: 2, queue_depth: 16, bytes_per_s: 11.14GiB, lat_mean_s: 11.22ms, cpu_percent: 5.9}
      - {clients: 4, queue_depth: 16, bytes_per_s: 18.74GiB, lat_mean_s: 13.34ms, cpu_percent: 12.25}
      - {clients: 6, queue_depth: 16, bytes_per_s: 21.48GiB, lat_mean_s: 17.46ms, cpu_percent: 16.91}
      - {clients: 8, queue_depth: 16, bytes_per_s: 22.57GiB, lat_mean_s: 22.15ms, cpu_percent: 20.04}
      - {clients: 10, queue_depth: 16, bytes_per_s: 23.24GiB, lat_mean_s: 26.90ms, cpu_percent: 22.23}
    # The read latencies come from the prose, which crosses them; each stands at the rate that it fits.
    4m-object-random-read:
      - {clients: 20, queue_depth: 4, bytes_per_s: 36.08GiB, cpu_percent: 8.38}
      - {clients: 20, queue_depth: 8, bytes_per_s: 43.32GiB, cpu_percent: 11.99}
      - {clients: 20, queue_depth: 16, bytes_per_s: 43.65GiB, lat_mean_s: 28.46ms, cpu_percent: 12.75}
      - {clients: 20, queue_depth: 32, bytes_per_s: 43.45GiB, cpu_percent: 12.77}
    4m-object-sequential-read:
      - {clients: 20, queue_depth: 4, bytes_per_s: 35.57GiB, cpu_percent: 8.75}
      - {clients: 20, queue_depth: 8, bytes_per_s: 43.40GiB, cpu_percent: 12.34}
      - {clients: 20, queue_depth: 16, bytes_per_s: 46.32GiB, lat_mean_s: 26.5ms, cpu_percent: 12.35}
      - {clients: 20, queue_depth: 32, bytes_per_s: 48.36GiB, lat_mean_s: 52.16ms, cpu_percent: 12.68}
    # All ten drives of a node. The sidebar says 7M and 2.9M IOPS; these are the tables.
    # The writes are twice the drive's steady-state rating, so were probably taken on fresh drives.
    drives.4k-random-write:
      - {of: node 1, iops: 6474768, lat_mean_s: 0.12ms}
      - {of: node 2, iops: 6474373, lat_mean_s: 0.11ms}
      - {of: node 3, iops: 6474321, lat_mean_s: 0.12ms}
      - {of: node 4, iops: 6474683, lat_mean_s: 0.12ms}
    drives.4k-random-read:
      - {of: node 1, iops: 5956554, lat_mean_s: 0.13ms}
      - {of: node 2, iops: 5938871, lat_mean_s: 0.13ms}
      - {of: node 3, iops: 5952282, lat_mean_s: 0.13ms}
      - {of: node 4, iops: 5932787, lat_mean_s: 0.13ms}
    # Their printed latency of 0.31 ms cannot hold at 640 I/Os in flight, and is left out.
    drives.4m-sequential-write:
      - {of: node 1, bytes_per_s: 30.46GiB}
      - {of: node 2, bytes_per_s: 30.42GiB}
      - {of: node 3, bytes_per_s: 30.45GiB}
      - {of: node 4, bytes_per_s: 30.43GiB}
    drives.4m-sequential-read:
      - {of: node 1, bytes_per_s: 30.69GiB}
      - {of: node 2, bytes_per_s: 30.69GiB}
      - {of: node 3, bytes_per_s: 30.69GiB}
      - {of: node 4, bytes_per_s: 30.69GiB}
    network:
      - {of: 100 GbE, bits_per_s: 96Gb/s, note: at least}
      - {of: 50 GbE, bits_per_s: 45Gb/s, note: at least}

  # The paper advises no load for objects, so they count at their knees.
  sizing:
    loads:
      # With figures 5 and 6 and table 9: at most 85% CPU, which it takes to be 70 clients. That row has 86.8%.
      4k-random-write: {clients: 70}
      # With figures 7 and 8 and table 10: at most 90% CPU.
      4k-random-read: {queue_depth: 16}
    # "Planning Considerations", on the number of storage nodes.
    min_nodes: 3
