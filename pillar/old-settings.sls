# What becomes of the papers' settings on today's Ceph and Linux. Whatever is in no list here is applied as
# written, unless the running cluster or the node's kernel does not know it. Names may hold wildcards.
cephra:
  ceph:
    gone:
      FileStore is gone, and BlueStore takes its place:
        [filestore_*, journal_*, osd_journal*, osd_mkfs_*, osd_mount_options_*]
      today's Ceph has no such option:
        - auth_supported
        - crushtool
        - debug_hadoop
        - debug_log
        - debug_objectcatcher
        - debug_zs
        - max_open_files
        - mon_osd_max_split_count
        - ms_nocrc
        - mutex_perf_counter
        - objecter_infilght_op_bytes
        - osd_disk_threads
        - osd_max_recovery_op_priority
        - osd_max_recovery_threads
        - osd_op_threads
        - osd_pg_bits
        - osd_pgp_bits
        - osd_recovery_max_start
        - osd_recovery_threads
        - rocksdb_log
      cephra and cephadm set it, from the site:
        [fsid, mon_host, mon_data, osd_data, public_network, cluster_network, container_image, log_file, admin_socket]

    renamed:
      mon_pg_warn_max_per_osd: mon_max_pg_per_osd

    # Only this value is applied.
    fixed:
      osd_objectstore: [bluestore, "FileStore is gone, and BlueStore takes its place"]
      osd_crush_update_on_start: ["true", "cephadm's OSDs would stay out of the CRUSH map"]
      # A client needs these before it can read the monitors' database.
      auth_client_required: [cephx, &lock_out "in the monitors' database it would lock new clients out"]
      auth_cluster_required: [cephx, *lock_out]
      auth_service_required: [cephx, *lock_out]
      ms_crc_data: ["true", *lock_out]
      ms_crc_header: ["true", *lock_out]

    # Off until `allow_risky` names them.
    risky:
      bluestore_csum_type: {is: none, because: corrupt data would go unnoticed}
      cephx_sign_messages: {is: "false", because: messages could be forged}
      osd_crush_chooseleaf_type: {is: "0", because: all copies could sit on one host}
      osd_pool_default_size: {below: 2, because: a single copy would be enough}
      osd_pool_default_min_size: {is: "1", because: a single copy would be enough}
      osd_max_pg_log_entries: &short_log
        {below: 250, because: a short PG log turns recovery into backfill and can repeat writes}
      osd_min_pg_log_entries: *short_log
      osd_pg_log_dups_tracked: *short_log

    # Applied, with a warning. `since` is the first release on which it hurts.
    harmful:
      bluestore_rocksdb_options:
        since: 18
        because: >-
          it replaces today's RocksDB defaults whole, which were tuned anew for Ceph 18. Measure without it too,
          or put single changes in bluestore_rocksdb_options_annex
      rocksdb_perf: {is: "true", because: it times every call to RocksDB}
      osd_op_num_shards: {below: 8, because: "an OSD on flash has 8 by default, and fewer cap its small I/O"}
      bluestore_cache_autotune: {is: "false", because: the caches no longer follow osd_memory_target}
      bluefs_buffered_io: {is: "false", because: RocksDB then reads from the drive what the page cache would hold}
      bluestore_allocator: {is: stupid, because: it slows down as free space fragments}
      bluestore_min_alloc_size_ssd: {above: 4096, because: smaller writes then go through the DB and are written twice}

    # Applied, and listed as without effect unless osd_op_queue names another scheduler.
    ignored_by_mclock:
      [osd_client_op_priority, osd_recovery_op_priority, osd_recovery_sleep*, osd_scrub_sleep, osd_delete_sleep*, osd_snap_trim_sleep*]

    # Without the option on the left, Ceph would override those on the right.
    overridden:
      osd_memory_target_autotune: ["false", [osd_memory_target]]
      osd_mclock_override_recovery_settings: ["true", [osd_max_backfills, osd_recovery_max_active*]]

    # `cephra import` leaves these out as well. A site may still set them.
    not_imported:
      it ties a daemon to the old cluster's zones, ports, logins or file systems, and cephra makes its own:
        [rgw_realm*, rgw_zone*, rgw_region*, rgw_period_root_pool, rgw_frontend*, rgw_dns_*, rgw_enable_apis, rgw_data,
         rgw_backend_store, rgw_keystone_*, rgw_ldap_*, rgw_s3_auth_*, rgw_sts_*, rgw_crypt_*, rgw_barbican_url,
         rgw_opa_*, rgw_use_opa_authz, rgw_swift_*url*, mds_join_fs, mds_data]
      Ceph or cephadm keeps it there for the old cluster:
        [osd_mclock_max_capacity_iops_*, mgr/cephadm/migration_current, mgr/cephadm/container_init, mgr/orchestrator/*,
         mgr/dashboard/*, mgr/telemetry/*]
      it names a host, an address or a device of the old cluster:
        [host, devs, mon_initial_members, "*_addr", "*_addrv", crush_location, osd_uuid]
      it names a file on the old hosts, and cephadm's daemons run in containers:
        ["*_path", "*_dir", pid_file, mon_cluster_log_file, heartbeat_file, keyring, keyfile, chdir]
      BlueStore no longer needs it, and it would let in what is experimental today:
        [enable_experimental_unrecoverable_data_corrupting_features]

  sysctl:
    gone:
      today's Linux has no such setting: [net.ipv4.tcp_tw_recycle]
      it does nothing on today's Linux: [net.ipv4.tcp_low_latency, net.ipv4.tcp_adv_win_scale]
    not_imported:
      it would give every host the same name: [kernel.hostname]
      it is an action, not a setting: [vm.drop_caches, vm.compact_memory, net.ipv*.route.flush]
    # Compared by their first number.
    risky:
      net.core.rmem_default: &huge_buffers {above: 16777216, because: every socket could take this much memory}
      net.core.wmem_default: *huge_buffers
      net.ipv4.tcp_rmem: *huge_buffers
      net.ipv4.tcp_wmem: *huge_buffers
