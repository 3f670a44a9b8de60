# Stands in for an RA where the site names none: Ceph and the system as they come, and a general test plan.
cephra:
  about:
    title: Untuned Ceph
  # Only for `cephra plan`, where the site does not list its hosts and drives.
  hardware:
    osd_hosts: 3
    drives_per_host: 1
    mon_hosts: 3
    client_hosts: 1
  pools:
    cephra: {size: 3}
  baseline:
    drives:
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 4, queue_depth: 32}
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 4, queue_depth: 32}
  benchmark:
    workloads:
      4k-random-read: {tool: rbd, mode: randread, block_size: 4KiB, clients: 8, queue_depth: [1, 8, 32]}
      4k-random-write: {tool: rbd, mode: randwrite, block_size: 4KiB, clients: 8, queue_depth: [1, 8, 32]}
      4m-object-write: {tool: rados, mode: write, block_size: 4MiB, clients: 4, queue_depth: 16}
      4m-object-random-read: {tool: rados, mode: randread, block_size: 4MiB, clients: 4, queue_depth: 16}
