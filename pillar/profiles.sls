# Named patterns for a workload's `profile`. They are starting points, reasoned from how such programs do I/O, and no traces.
cephra:
  # InnoDB reads and writes pages of 16 KiB, and flushes its log at each commit. Two reads to a write is the usual mix of
  # transaction benchmarks. A fifth of the data gets four fifths of the I/O, and rows compress to about half.
  database:
    mode: randrw
    read_percent: 67
    block_size: 16KiB
    skew: zoned:80/20:20/80
    flush_every: 8
    compressible: 50
    queue_depth: 16

  # Many guests together look random. Their own page caches take most reads, so half of what is left are writes.
  # Their file systems do I/O in 4 KiB, which they merge where they can, and flush for their journals.
  virtual-machines:
    mode: randrw
    read_percent: 50
    sizes: {4KiB: 60, 16KiB: 20, 64KiB: 15, 512KiB: 5}
    skew: zoned:80/20:20/80
    flush_every: 64
    compressible: 30
    queue_depth: 8

  # A backup reads a volume from start to end, one of RBD's objects at a time, with a few in flight.
  backup:
    mode: read
    block_size: 4MiB
    queue_depth: 4

  # An epoch reads each sample once, shuffled, so no cache helps. Samples go from a photograph to a piece of a shard.
  ai-training:
    mode: randread
    sizes: {128KiB: 70, 1MiB: 25, 4MiB: 5}
    queue_depth: 16
