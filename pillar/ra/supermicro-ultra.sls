# Micron's cluster and measurements, as the maker of its servers tells them. The block results are the same.
cephra:
  extends: micron-9300
  about:
    title: Supermicro Ultra 1029U with Micron 9300 MAX, two replicas
    source: Supermicro's white paper on its all-flash NVMe reference architecture for Red Hat Ceph Storage 3.2
    assumptions:
      - The paper prints no tuning, layout or pool. They are those of micron-9300, whose figures it repeats.
      - Its rows "QD 2" are depth 4, and the "50 jobs" of its read baseline are 8.
      - It describes object reads from 10 clients on 7.5 TB, but prints Micron's random reads from 20. Those are run.
    errata:
      4m-object-write: >-
        The rate of two writers is printed as 12.71 GB/s, and corrected here.
        rados bench overstated latency until 2020 (ceph PR 32928), so today's can be lower at the same rate.
      4m-object-random-read: The column headed "latency" is CPU use, and is read so here.
  benchmark:
    workloads:
      4m-object-sequential-read: null

  published:
    4m-object-write:
      - {clients: 2, queue_depth: 16, bytes_per_s: 11.96GB, lat_mean_s: 11.22ms, note: printed as 12.71 GB/s}
      - {clients: 4, queue_depth: 16, bytes_per_s: 20.12GB, lat_mean_s: 13.34ms}
      - {clients: 6, queue_depth: 16, bytes_per_s: 23.06GB, lat_mean_s: 17.46ms}
      - {clients: 8, queue_depth: 16, bytes_per_s: 24.23GB, lat_mean_s: 22.15ms}
      - {clients: 10, queue_depth: 16, bytes_per_s: 24.95GB, lat_mean_s: 26.90ms}
    # The column headed "latency" is CPU use.
    4m-object-random-read:
      - {clients: 20, queue_depth: 4, bytes_per_s: 38.74GB, cpu_percent: 8.38}
      - {clients: 20, queue_depth: 8, bytes_per_s: 46.51GB, cpu_percent: 11.99}
      - {clients: 20, queue_depth: 16, bytes_per_s: 46.86GB, cpu_percent: 12.75}
      - {clients: 20, queue_depth: 32, bytes_per_s: 46.65GB, cpu_percent: 12.77}
    4m-object-sequential-read: null
    drives.4m-sequential-write:
      - {of: node 1, bytes_per_s: 32.70GB}
      - {of: node 2, bytes_per_s: 32.66GB}
      - {of: node 3, bytes_per_s: 32.69GB}
      - {of: node 4, bytes_per_s: 32.67GB}
    drives.4m-sequential-read:
      - {of: each node, bytes_per_s: 32.95GB}
    network: null

  # "Planning Consideration". It advises no loads; Micron's hold for the same measurements.
  sizing:
    min_nodes: 3
    production_nodes: 10
