# Your site: what is local to your servers. docs/reference/pillar.md describes every key.
# This is pillar, so Jinja and GPG work here.
cephra:
  # `cephra ra list` shows the choice. Without this line, Ceph runs untuned under a general test plan.
  ra: micron-9300

  # The newest release of Ceph that cephra has run on. It sets the image and the hosts' packages.
  cephadm:
    release: tentacle
    # A mirror of download.ceph.com, or `distribution` for each host's own sources:
    # repository: https://mirror.example.com/ceph

  # Each role is a Salt target or a list of minion ids. A host may have several.
  # To measure a cluster that you have, give only `admin` and `client`, and no networks or drives.
  roles:
    mon: mon*
    osd: osd*
    client: [load1, load2]

  networks:
    public: 192.0.2.0/24
    # cluster: 198.51.100.0/24

  # Only drives that fit every key here are written, and only while they are blank.
  drives:
    models: [Micron_9300*]
    # min_size: 3TB
    # Serial numbers of drives whose contents may be destroyed, once:
    # wipe: ["19162187C0DE"]

  # influxdb:
  #   url: http://metrics.example.com:8086
  #   username: cephra
  #   password: its-password
  #   reader: {username: grafana, password: of-a-user-who-only-reads}
  # grafana:
  #   url: http://metrics.example.com:3000
  #   token: a-service-account-token

  # Missing a threshold fails the command.
  # acceptance:
  #   - {best: true, min_percent_of_paper: 90, per: drive}

  # time:
  #   servers: [ntp.example.com]

  # Settings that trade integrity for speed stay off until they are named here.
  # allow_risky: [bluestore_csum_type]

  # Changes to one RA.
  overrides:
    micron-9300:
      benchmark:
        iterations: 1
        # Fits the workloads into this time:
        # budget: 4h
