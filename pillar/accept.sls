# The tests of orch.accept, in place of the RA's. Their times, sizes and clients follow from the budget and the cluster.
cephra:
  acceptance: []
  run: {fresh: true, retries: 1}
  baseline:
    drives:
      precondition: false
      alone: false
      tests:
        4k-random-read: {mode: randread, block_size: 4KiB, jobs: 2, queue_depth: 32}
        4k-random-write: {mode: randwrite, block_size: 4KiB, jobs: 2, queue_depth: 32}
        1m-read: {mode: read, block_size: 1MiB, queue_depth: 8}
        1m-write: {mode: write, block_size: 1MiB, queue_depth: 8}
    network:
      partners: 3
  benchmark:
    iterations: 1
    drop_caches: false
    workloads:
      4k-read: {tool: rbd, mode: randread, block_size: 4KiB, clients: 1, queue_depth: [1, 32]}
      1m-read: {tool: rbd, mode: randread, block_size: 1MiB, clients: 1, queue_depth: 8}
      4k-write: {tool: rbd, mode: randwrite, block_size: 4KiB, clients: 1, queue_depth: [1, 32]}
      1m-write: {tool: rbd, mode: randwrite, block_size: 1MiB, clients: 1, queue_depth: 8}
