cephra:
  extends: samsung-pm953
  about:
    title: "Samsung PM953 for IOPS: four drives a node"
    figures:
      one drive's data sheet: 240,000 read and 19,000 write IOPS; 1,000 read and 870 write MB/s
      usable capacity: 5.76 TB, which its data set of 5.8 TB does not fit
      4 KiB with one OSD a drive: 394,000 read and 34,400 write IOPS
      4 KiB, mean over one to four OSDs a drive: 488,900 read and 54,400 write IOPS
      gain in reads from 24 to 36 cores: 24%
  hardware:
    drives_per_host: 4
  layout:
    osds_per_drive: 4
  published:
    random-read:
      - {block_size: 4KiB, iops: 579000}
      - {block_size: 8KiB, iops: 484000}
    random-write:
      - {block_size: 4KiB, iops: 70300}
      - {block_size: 8KiB, iops: 60000}
    object-sequential-read:
      - {block_size: 1MiB, queue_depth: 128, bytes_per_s: 11.6GB}
    object-write:
      - {block_size: 1MiB, queue_depth: 128, bytes_per_s: 2.1GB}
