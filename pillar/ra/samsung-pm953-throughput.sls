cephra:
  extends: samsung-pm953
  about:
    title: "Samsung PM953 for throughput: 24 drives a node"
    figures:
      one drive's data sheet: 240,000 read and 19,000 write IOPS; 1,000 read and 870 write MB/s
      usable capacity: 34.56 TB
      one node: 231,000 read and 29,200 write IOPS; 9.5 read and 2.06 write GB/s
  hardware:
    drives_per_host: 24
  layout:
    osds_per_drive: 1
  published:
    random-read:
      - {block_size: 4KiB, iops: 693000}
      - {block_size: 8KiB, iops: 529000}
    random-write:
      - {block_size: 4KiB, iops: 87800}
      - {block_size: 8KiB, iops: 82700}
    object-sequential-read:
      - {block_size: 1MiB, queue_depth: 128, bytes_per_s: 28.5GB}
    object-write:
      - {block_size: 1MiB, queue_depth: 128, bytes_per_s: 6.25GB}
