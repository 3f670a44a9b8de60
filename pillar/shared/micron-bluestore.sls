# Micron's tuning for BlueStore, as its paper has it. `cephra plan` shows which of it is applied today.
cephra:
  os:
    transparent_hugepages: never
    interrupts: irqbalance
    tcmalloc_cache: 128MiB
    kernel_arguments: [nopti, nospectre_v2]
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
