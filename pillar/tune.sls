# What orch.tune may change on an all-NVMe cluster: docs/how-to/tuning-ceph.md.
cephra:
  tune:
    space:
      shards:
        key: ceph.config.osd.osd_op_num_shards
        values: [4, 8, 16]
        default: 8
        causes: [laggy_pgs, osd_thread, osd_hosts_cpu]
        source: &one_tib https://ceph.io/en/news/blog/2024/ceph-a-journey-to-1tibps/
      threads-per-shard:
        key: ceph.config.osd.osd_op_num_threads_per_shard
        values: [1, 2, 4]
        default: 2
        causes: [osd_hosts_cpu]
        source: *one_tib
      messenger-threads:
        key: ceph.config.osd.ms_async_op_threads
        values: [2, 3, 5]
        default: 3
        causes: [osd_thread]
        source: *one_tib
      memory-target:
        key: ceph.config.osd.osd_memory_target
        values: [4GiB, 8GiB, 16GiB]
        causes: [onode_misses, short_of_memory]
        source: https://ceph.io/en/news/blog/2022/rocksdb-tuning-deep-dive/
      pgs:
        key: pools.*.pg_num
        values: [x2, x4]
        causes: [too_few_pgs, uneven_load]
        source: *one_tib
      scheduler:
        key: ceph.config.osd.osd_op_queue
        values: [mclock_scheduler, wpq]
        default: mclock_scheduler
        causes: [mclock_capacity, mclock_limit]
        source: &mclock https://docs.ceph.com/en/latest/rados/configuration/mclock-config-ref/
      mclock-profile:
        key: ceph.config.osd.osd_mclock_profile
        values: [high_client_ops]
        causes: [recovery, scrubbing]
        source: *mclock
      logging:
        key:
          - ceph.config.osd.debug_osd
          - ceph.config.osd.debug_ms
          - ceph.config.osd.debug_bluestore
          - ceph.config.osd.debug_bluefs
          - ceph.config.osd.debug_rocksdb
        values: [0/0]
        causes: [debug_logging]
        source: The Micron and Samsung papers, which turn all logging off
      # It takes a rebuild, and so `confirm` on the command line.
      osds-per-drive:
        key: layout.osds_per_drive
        values: [1, 2]
        causes: [osd_thread]
        source: https://ceph.io/en/news/blog/2023/reef-osds-per-nvme/
      # Risky: it stays out unless `allow_risky` names it.
      checksums:
        key: ceph.config.osd.bluestore_csum_type
        values: [none]
        source: The Micron papers, which measure without them
