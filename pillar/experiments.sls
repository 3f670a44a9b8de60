# The comparisons that the papers made. Each works with any RA: docs/how-to/experiments.md.
cephra:
  experiments:
    # Micron 9300, "Number of OSDs per Drive": about the same IOPS, and a much shorter tail for writes with two.
    osds-per-drive:
      title: One OSD per drive, or two?
      common: &heaviest_points
        benchmark: {limits: {points: 1}}
      variants:
        one: {layout: {osds_per_drive: 1}}
        two: {layout: {osds_per_drive: 2}}

    # Supermicro describes both, and has figures for two.
    replicas:
      title: Two replicas, or three?
      common: *heaviest_points
      variants:
        two: {pools: {cephra: {size: 2}}}
        three: {pools: {cephra: {size: 3}}}

    # IBM, "Benchmarking the Ceph Object Gateway", part 2: replicas gain most on small objects. It had 2+2, which takes four hosts.
    s3-protection:
      title: Three replicas for S3, or erasure coding?
      common: *heaviest_points
      variants:
        replicas:
          pools:
            cephra: {size: 3, erasure: null}
        erasure:
          pools:
            cephra:
              erasure: {k: 2, m: 1}

    # Samsung, figures 13 and 14: on four drives per host, small reads and writes gain up to four OSDs per drive.
    osd-scaling:
      title: One to four OSDs per drive
      common: *heaviest_points
      variants:
        one: {layout: {osds_per_drive: 1}}
        two: {layout: {osds_per_drive: 2}}
        three: {layout: {osds_per_drive: 3}}
        four: {layout: {osds_per_drive: 4}}

    # Samsung, figures 7 and 8: large reads grow from 11.6 to 28.5 GB/s. The two steps between are cephra's choice.
    drive-scaling:
      title: Four to twenty-four drives per host
      common: *heaviest_points
      variants:
        4-drives:
          layout: {drives_per_host: 4}
        8-drives:
          layout: {drives_per_host: 8}
        16-drives:
          layout: {drives_per_host: 16}
        24-drives:
          layout: {drives_per_host: 24}
