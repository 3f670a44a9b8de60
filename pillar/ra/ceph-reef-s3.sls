cephra:
  extends: ceph-lab-mako
  about:
    title: Reef on 60 NVMe drives, through 20 gateways
    source: 'Mark Nelson, "Ceph Reef Freeze Part 2: RGW Performance", ceph.io, 30 March 2023'
    software: Reef at its feature freeze (9d5a260e), on CentOS Stream 8, with messenger v1, deployed by CBT; hsbench
    assumptions:
      - It gives no number of monitors and no baselines. Its 8GB memory target is read as 8 GiB.
      - Of its tuned profile network-latency, cephra sets the CPU governor.
      - It ran through 2 million objects of 4 MiB and 200 million of 4 KiB. Here a point lasts five minutes, on 760 GiB of either.
      - Each of its clients kept to one gateway. Here each client's connections take turns at all twenty.
      - It has figures for LIST and DELETE only in charts. GB/s is read as 10^9 bytes.
    figures:
      cores of gateways and of OSDs: 184 and 152 for 4m-put, 88 and 55 for 4m-get, 269 and 475 for 4k-put, 302 and 102 for 4k-get

  pools:
    cephra: {size: 3, pg_num: 8192}
  s3:
    gateways_per_host: 2
    index_pg_num: 8192

  benchmark:
    iterations: 3
    runtime: 5m
    objects: {size: 760GiB}
    workloads:
      4m-put: &large {tool: s3, mode: put, block_size: 4MiB, clients: 200, queue_depth: 64, buckets: 512}
      4m-list: {<<: *large, mode: list}
      4m-get: {<<: *large, mode: get}
      4m-delete: {<<: *large, mode: delete}
      4k-put: &small {<<: *large, block_size: 4KiB}
      4k-list: {<<: *small, mode: list}
      4k-get: {<<: *small, mode: get}
      4k-delete: {<<: *small, mode: delete}

  published:
    4m-put: [{bytes_per_s: 18.6GB}]
    4m-get: [{bytes_per_s: 53GB}]
    4k-put: [{iops: 178000}]
    4k-get: [{iops: 312000}]
