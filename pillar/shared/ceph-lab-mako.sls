# The Ceph project's own lab, as Mark Nelson's posts of 2023 describe it.
cephra:
  hardware:
    osd_hosts: 10
    drives_per_host: 6
    mon_hosts: 3
    client_hosts: 10
    colocated: true
    cpu: EPYC 7742
    cores: 64
    threads: 128
    memory: 128GiB
    drive: Samsung PM983
    drive_size: 3.84TB
    link: 100Gb/s

  os:
    cpu_governor: performance
  ceph:
    config:
      global:
        auth_cluster_required: none
        auth_service_required: none
        auth_client_required: none
      osd:
        osd_memory_target: 8GiB

  baseline:
    drives:
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 4, queue_depth: 32}
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 4, queue_depth: 32}
