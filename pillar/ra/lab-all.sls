# Every client that the lab can run, once. Its figures show that the road works, not what Ceph can do.
cephra:
  extends: lab
  about:
    title: RBD, RADOS, S3, CephFS and NFS, for the lab
  # The lab's nodes cannot load the kernel's client.
  cephfs:
    client: fuse
  nfs:
    servers: 2
  benchmark:
    objects: {size: 96MiB}
    files: {count: 6000}
    workloads:
      4k-random-read: {queue_depth: 16}
      4k-random-write: null
      4k-random-70-30: null
      1m-object-sequential-read: null
      1m-object-random-read: null
      database: {tool: rbd, profile: database, clients: 2, queue_depth: 4, beside: backup}
      backup: {tool: rbd, profile: backup, clients: 1, rate_iops: 5}
      s3-put: &s3 {tool: s3, mode: put, block_size: 256KiB, clients: 3, queue_depth: 2, buckets: 2}
      s3-get: {<<: *s3, mode: get}
      s3-mix: {<<: *s3, mix: {get: 50, head: 10, list: 5, put: 25, delete: 10}, mode: mix}
      cephfs-random-70-30: {tool: cephfs, mode: randrw, read_percent: 70, block_size: 64KiB, clients: 3, queue_depth: 4}
      cephfs-create: {tool: cephfs, mode: create, clients: 3, queue_depth: 1}
      nfs-random-70-30: {tool: nfs, mode: randrw, read_percent: 70, block_size: 64KiB, clients: 3, queue_depth: 4}
      nfs-create: {tool: nfs, mode: create, clients: 3, queue_depth: 1}
