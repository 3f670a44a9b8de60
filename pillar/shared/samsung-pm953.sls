# What Samsung's two designs have in common: servers, tuning and method, as the paper has them.
cephra:
  about:
    source: Samsung and Red Hat, "High-performance cluster storage for IOPS-intensive workloads", October 2016
    software: Ceph 0.94.5 with FileStore on CentOS 7.2
    assumptions:
      - Clients, depths, ramp and image size come from the sample CBT file, with 9 load hosts.
      - That file has other read-ahead values than the prose, and a pool per process. The prose is followed.
      - It has 16K PGs for block tests and 8K for objects. One pool with 16K serves both.
      - The block results are given without their clients and depth, and the object results without their clients.
      - Its baseline ran on XFS. Here it runs on the bare drives, with cephra's default times and preconditioning.
      - Its OSD hosts had one to four unbonded ports, and it does not say how many for each result. Four are assumed.
      - Its read-ahead served FileStore. It is set here too, but BlueStore reads its data past the page cache.
      - The table of throughput calls the 1 MB tests random; the text and the method say sequential.
  hardware:
    osd_hosts: 3
    mon_hosts: 1
    client_hosts: 9
    cpu: 2 x Xeon E5-2699 v3
    cores: 36
    threads: 72
    numa_nodes: 2
    memory: 256GiB
    drive: Samsung PM953
    data_sheet: {read_iops: 240000, write_iops: 19000, read_bytes_per_s: 1000MB, write_bytes_per_s: 870MB}
    drive_size: 960GB
    link: 40Gb/s
    links:
      public: {count: 4}
      client: {count: 2}
  layout:
    symmetric: true

  os:
    cpu_governor: performance
    interrupts: pinned
    rq_affinity: 2
    mtu: 9000
    firewall: false
    sysctl:
      kernel.pid_max: 4194303
      fs.file-max: 4194303
      vm.swappiness: 1
      vm.vfs_cache_pressure: 1
      net.core.rmem_max: 268435456
      net.core.wmem_max: 268435456
      net.core.rmem_default: 67108864
      net.core.wmem_default: 67108864
      net.core.netdev_budget: 1200
      net.core.optmem_max: 134217728
      net.core.somaxconn: 32768
      net.core.netdev_max_backlog: 250000
      net.ipv4.tcp_rmem: 67108864 134217728 268435456
      net.ipv4.tcp_wmem: 67108864 134217728 268435456
      net.ipv4.tcp_low_latency: 1
      net.ipv4.tcp_adv_win_scale: 1
      net.ipv4.tcp_max_syn_backlog: 30000
      net.ipv4.tcp_max_tw_buckets: 2000000
      net.ipv4.tcp_tw_reuse: 1
      net.ipv4.tcp_tw_recycle: 1
      net.ipv4.tcp_fin_timeout: 5
      net.ipv4.tcp_slow_start_after_idle: 0
      net.ipv4.tcp_mtu_probing: 1
      net.ipv4.udp_rmem_min: 8192
      net.ipv4.udp_wmem_min: 8192
      net.ipv4.conf.all.send_redirects: 0
      net.ipv4.conf.all.accept_redirects: 0
      net.ipv4.conf.all.accept_source_route: 0

  ceph:
    config:
      global:
        auth_client_required: none
        auth_cluster_required: none
        auth_service_required: none
        crushtool: /usr/local/bin/crushtool
        filestore_xattr_use_omap: true
        log_to_syslog: false
        mon_compact_on_trim: false
        mon_pg_warn_max_object_skew: 10000
        mon_pg_warn_max_per_osd: 32768
        mon_pg_warn_min_per_osd: 0
        ms_nocrc: true
        mutex_perf_counter: true
        osd_crush_chooseleaf_type: 0
        osd_pool_default_min_size: 1
        osd_pool_default_size: 1
        perf: true
        throttler_perf_counter: false
        debug_lockdep: 0/1
        debug_context: 0/1
        debug_crush: 1/1
        debug_buffer: 0/1
        debug_timer: 0/0
        debug_filer: 0/1
        debug_objecter: 0/1
        debug_rados: 0/5
        debug_rbd: 0/5
        debug_ms: 0/5
        debug_monc: 0/5
        debug_tp: 0/5
        debug_auth: 1/5
        debug_finisher: 1/5
        debug_heartbeatmap: 1/5
        debug_perfcounter: 1/5
        debug_rgw: 1/5
        debug_asok: 1/5
        debug_throttle: 1/1
        debug_journaler: 0/0
        debug_objectcatcher: 0/0
        debug_client: 0/0
        debug_osd: 0/0
        debug_optracker: 0/0
        debug_objclass: 0/0
        debug_filestore: 0/0
        debug_journal: 0/0
        debug_mon: 0/0
        debug_paxos: 0/0
      mon:
        mon_max_pool_pg_num: 166496
        mon_osd_max_split_count: 10000
      osd:
        filestore_fd_cache_shards: 32
        filestore_fd_cache_size: 64
        filestore_flusher: false
        filestore_max_sync_interval: 10
        filestore_op_threads: 6
        filestore_queue_committing_max_bytes: 1048576000
        filestore_queue_committing_max_ops: 5000
        filestore_queue_max_bytes: 1048576000
        filestore_queue_max_ops: 5000
        filestore_wbthrottle_enable: false
        journal_max_write_bytes: 4194304000
        journal_max_write_entries: 2000
        journal_queue_max_bytes: 4194304000
        journal_queue_max_ops: 3000
        ms_dispatch_throttle_bytes: 1048576000
        objecter_inflight_op_bytes: 1048576000
        objecter_inflight_ops: 102400
        osd_client_message_cap: 0
        osd_client_message_size_cap: 0
        osd_client_op_priority: 63
        osd_crush_update_on_start: false
        osd_enable_op_tracker: false
        osd_max_backfills: 1
        osd_mkfs_options_xfs: -f -i size=2048
        osd_mount_options_xfs: rw,noatime,inode64,logbsize=256k,delaylog
        osd_op_num_shards: 5
        osd_op_num_threads_per_shard: 2
        osd_op_threads: 32
        osd_recovery_max_active: 1
        osd_recovery_max_start: 1
        osd_recovery_priority: 1
      client:
        rbd_cache: true
        rbd_cache_writethrough_until_flush: false
  pools:
    cephra: {size: 2, pg_num: 16384}

  baseline:
    drives:
      precondition: true
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 4, queue_depth: 32}
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 4, queue_depth: 32}
        8k-random-read: {mode: randread, block_size: 8KiB, jobs: 4, queue_depth: 32}
        8k-random-write: {mode: randwrite, block_size: 8KiB, jobs: 4, queue_depth: 32}
        128k-sequential-read: {mode: read, block_size: 128KiB, jobs: 4, queue_depth: 32}
        128k-sequential-write: {mode: write, block_size: 128KiB, jobs: 4, queue_depth: 32}
        4m-sequential-read: {mode: read, block_size: 4MiB, jobs: 4, queue_depth: 32}
        4m-sequential-write: {mode: write, block_size: 4MiB, jobs: 4, queue_depth: 32}

  benchmark:
    ramp: 100s
    runtime: 5m
    images: {count: 90, size: 64GiB}
    workloads:
      object-write: &objects
        {tool: rados, mode: write, block_size: [128KiB, 1MiB, 4MiB], clients: 36, queue_depth: [32, 64, 128], read_ahead: 128KiB}
      object-sequential-read: {<<: *objects, mode: read}
      random-read: &blocks
        {tool: rbd, mode: randread, block_size: [4KiB, 8KiB, 16KiB], clients: 90, jobs_per_image: 4, queue_depth: 768, read_ahead: 0}
      random-write: {<<: *blocks, mode: randwrite}
      random-70-30: {<<: *blocks, mode: randrw, read_percent: 70}

  # Page 10, "Operational planning considerations". The paper prints peaks only, and advises no load.
  sizing:
    min_nodes: 3
    production_nodes: 10  # no server over 10% of the capacity, except in pilots
    fill_percent: 70  # the lower end of its 70 to 75%
    heal_nodes: 1  # its reserve for self-healing, which it gives no number for
