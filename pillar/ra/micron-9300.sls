# Settings stand as the paper has them. `cephra plan --ra micron-9300` shows which are applied today.
cephra:
  about:
    title: Micron 9300 MAX with BlueStore, four nodes on 100 GbE
    source: Micron reference architecture CCM004-676576390-11328, Rev. A, June 2019
    software: Red Hat Ceph Storage 3.2 (Ceph 12.2) on RHEL 7.6, fio 3.1
    assumptions:
      - The paper gives no times for its drive baseline, so cephra's defaults hold.
      - It names both two and four iperf3 instances. Four streams are used.
      - Its 15 TB of objects is taken as the size before replication.
  hardware:
    osd_hosts: 4
    drives_per_host: 10
    mon_hosts: 3
    client_hosts: 10
    cpu: 2 x Xeon Platinum 8168
    threads: 96
    memory: 384GiB
    drive: Micron 9300 MAX
    drive_size: 12.8TB
    link: 100Gb/s
  layout:
    method: namespaces
    osds_per_drive: 2
    db_percent: 4

  os:
    transparent_hugepages: never
    sysctl:
      kernel.pid_max: 4194303
      fs.file-max: 26234859
      vm.zone_reclaim_mode: 0
      vm.swappiness: 1
      vm.min_free_kbytes: 1000000
      net.core.rmem_max: 268435456
      net.core.wmem_max: 268435456
      net.ipv4.tcp_rmem: 4096 87380 134217728
      net.ipv4.tcp_wmem: 4096 65536 134217728

  ceph:
    config:
      global:
        auth_client_required: none
        auth_cluster_required: none
        auth_service_required: none
        auth_supported: none
        cephx_require_signatures: false
        cephx_sign_messages: false
        mon_allow_pool_delete: true
        mon_max_pg_per_osd: 800
        mon_pg_warn_max_per_osd: 800
        ms_crc_data: false
        ms_crc_header: true
        ms_type: async
        osd_objectstore: bluestore
        osd_pool_default_size: 2
        perf: true
        rocksdb_perf: true
        debug_asok: 0/0
        debug_auth: 0/0
        debug_bluefs: 0/0
        debug_bluestore: 0/0
        debug_buffer: 0/0
        debug_client: 0/0
        debug_context: 0/0
        debug_crush: 0/0
        debug_filer: 0/0
        debug_filestore: 0/0
        debug_finisher: 0/0
        debug_hadoop: 0/0
        debug_heartbeatmap: 0/0
        debug_journal: 0/0
        debug_journaler: 0/0
        debug_lockdep: 0/0
        debug_log: 0
        debug_mds: 0/0
        debug_mds_balancer: 0/0
        debug_mds_locker: 0/0
        debug_mds_log: 0/0
        debug_mds_log_expire: 0/0
        debug_mds_migrator: 0/0
        debug_mon: 0/0
        debug_monc: 0/0
        debug_ms: 0/0
        debug_objclass: 0/0
        debug_objectcacher: 0/0
        debug_objecter: 0/0
        debug_optracker: 0/0
        debug_osd: 0/0
        debug_paxos: 0/0
        debug_perfcounter: 0/0
        debug_rados: 0/0
        debug_rbd: 0/0
        debug_rgw: 0/0
        debug_rocksdb: 0/0
        debug_throttle: 0/0
        debug_timer: 0/0
        debug_tp: 0/0
        debug_zs: 0/0
      mon:
        mon_max_pool_pg_num: 166496
        mon_osd_max_split_count: 10000
      osd:
        bluestore_csum_type: none
        bluestore_extent_map_shard_min_size: 50
        bluestore_extent_map_shard_target_size: 100
        bluestore_extent_map_shard_max_size: 200
        bluestore_rocksdb_options: "compression=kNoCompression,max_write_buffer_number=64,\
          min_write_buffer_number_to_merge=32,recycle_log_file_num=64,compaction_style=kCompactionStyleLevel,\
          write_buffer_size=4MB,target_file_size_base=4MB,max_background_compactions=64,\
          level0_file_num_compaction_trigger=64,level0_slowdown_writes_trigger=128,level0_stop_writes_trigger=256,\
          max_bytes_for_level_base=6GB,compaction_threads=32,flusher_threads=8,compaction_readahead_size=2MB"
        osd_memory_target: 14150664191
        osd_max_pg_log_entries: 10
        osd_min_pg_log_entries: 10
        osd_pg_log_dups_tracked: 10
        osd_pg_log_trim_min: 10
      client:
        rbd_cache: false
        rbd_cache_writethrough_until_flush: false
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
        {tool: rbd, mode: randwrite, block_size: 4KiB, clients: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100], queue_depth: 32}
      4k-random-read:
        {tool: rbd, mode: randread, block_size: 4KiB, clients: 100, queue_depth: [1, 4, 8, 16, 32]}
      4k-random-70-30:
        {tool: rbd, mode: randrw, read_percent: 70, block_size: 4KiB, clients: 100, queue_depth: [1, 4, 8, 16, 32]}
      4m-object-write:
        {tool: rados, mode: write, block_size: 4MiB, clients: [2, 4, 6, 8, 10], queue_depth: 16}
      4m-object-random-read:
        {tool: rados, mode: randread, block_size: 4MiB, clients: 20, queue_depth: [4, 8, 16, 32]}
      4m-object-sequential-read:
        {tool: rados, mode: read, block_size: 4MiB, clients: 20, queue_depth: [4, 8, 16, 32]}

  published:
    4k-random-write:
      - {clients: 10, queue_depth: 32, iops: 294714, lat_mean_s: 1.08ms, cpu_percent: 58.8}
      - {clients: 20, queue_depth: 32, iops: 369092, lat_mean_s: 1.73ms, cpu_percent: 73.6}
      - {clients: 30, queue_depth: 32, iops: 405353, lat_mean_s: 2.36ms, cpu_percent: 79.6}
      - {clients: 40, queue_depth: 32, iops: 426876, lat_mean_s: 3.00ms, cpu_percent: 82.8}
      - {clients: 50, queue_depth: 32, iops: 441391, lat_mean_s: 3.62ms, cpu_percent: 84.7}
      - {clients: 60, queue_depth: 32, iops: 451308, lat_mean_s: 4.25ms, cpu_percent: 86.1}
      - {clients: 70, queue_depth: 32, iops: 458809, lat_mean_s: 4.88ms, cpu_percent: 86.8}
      - {clients: 80, queue_depth: 32, iops: 464905, lat_mean_s: 5.51ms, cpu_percent: 87.6}
      - {clients: 90, queue_depth: 32, iops: 471696, lat_mean_s: 6.11ms, cpu_percent: 88.3}
      - {clients: 100, queue_depth: 32, iops: 477029, lat_mean_s: 6.71ms, cpu_percent: 89.3}
    # The prose gives 0.33 ms for depth 32; the table, followed here, has that for depth 1.
    4k-random-read:
      - {clients: 100, queue_depth: 1, iops: 302598, lat_mean_s: 0.33ms, cpu_percent: 14.1}
      - {clients: 100, queue_depth: 4, iops: 1044447, lat_mean_s: 0.38ms, cpu_percent: 49.9}
      - {clients: 100, queue_depth: 8, iops: 1499703, lat_mean_s: 0.53ms, cpu_percent: 75.3}
      - {clients: 100, queue_depth: 16, iops: 1898738, lat_mean_s: 0.84ms, cpu_percent: 89.3}
      - {clients: 100, queue_depth: 32, iops: 2099444, lat_mean_s: 1.52ms, cpu_percent: 93.2}
    # The table prints the read and write latencies under each other's heading. They are corrected here.
    4k-random-70-30:
      - {clients: 100, queue_depth: 1, iops: 207703, read_lat_mean_s: 0.37ms, write_lat_mean_s: 0.72ms, cpu_percent: 19.38}
      - {clients: 100, queue_depth: 4, iops: 556369, read_lat_mean_s: 0.49ms, write_lat_mean_s: 1.23ms, cpu_percent: 61.0}
      - {clients: 100, queue_depth: 8, iops: 702907, read_lat_mean_s: 0.71ms, write_lat_mean_s: 2.12ms, cpu_percent: 77.92}
      - {clients: 100, queue_depth: 16, iops: 831611, read_lat_mean_s: 1.13ms, write_lat_mean_s: 3.77ms, cpu_percent: 88.86}
      - {clients: 100, queue_depth: 32, iops: 903866, read_lat_mean_s: 2.11ms, write_lat_mean_s: 6.85ms, cpu_percent: 92.42}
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
