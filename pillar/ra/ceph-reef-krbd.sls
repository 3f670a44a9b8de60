cephra:
  extends: ceph-lab-mako
  about:
    title: Reef on 12 NVMe drives, through the kernel's RBD
    source: 'Mark Nelson, "Reddit Challenge Accepted - Is 10k IOPS achievable with NVMes?", ceph.io, 21 July 2023'
    software: Ceph 18.1.0 on CentOS Stream 8, with messenger v1, deployed by CBT
    assumptions:
      - It gives no number of monitors and no baselines. Its 8GB memory target is read as 8 GiB.
      - Of its tuned profile network-latency, cephra sets the CPU governor.
      - Its fio wrote to files under CBT's kernel RBD endpoint, which makes XFS.
      - Its one client had a file of 150 GiB, and its sixteen had 16 GiB each. Here every file has about 16 GiB.
      - It went once through each file. Here a point lasts two minutes, after a ramp.
      - The published figures are its reads and writes together.
    figures:
      one client: 89,669 read and 30,940 write IOPS
      sixteen clients: 535,611 read and 178,601 write IOPS
      cores for each OSD: 3 to 4 with one client, 11 to 12 with sixteen
  hardware:
    osd_hosts: 6
    drives_per_host: 2
    client_hosts: 4
    colocated: false

  pools:
    cephra: {size: 3, pg_num: 4096}

  benchmark:
    images: {size: 18GiB}
    workloads:
      4k-random-75-25:
        {tool: krbd, filesystem: xfs, mode: randrw, read_percent: 75, block_size: 4KiB, clients: [1, 16], queue_depth: 64, read_ahead: 4MiB}

  published:
    4k-random-75-25:
      - {clients: 1, iops: 120609}
      - {clients: 16, iops: 714212}
