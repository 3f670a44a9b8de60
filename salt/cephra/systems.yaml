# The names of packages, services and files, by the os_family grain.
# Salt's ssh_auth state needs the SSH client, which the server's package does not always bring.
Debian:
  packages:
    all: [chrony, iperf3]
    network: [iperf3]
    cluster: [podman, catatonit, lvm2, procps, openssh-server, openssh-client, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, nvme-cli, fdisk]
    irqbalance: [irqbalance]
    client: [fio, ceph-common]
  repository:
    key: /etc/apt/keyrings/cephra-ceph.asc
    sources: [/etc/apt/sources.list.d/cephra-ceph.list, /etc/apt/preferences.d/cephra-ceph.pref]
    packages: []
  chrony_service: chrony
  chrony_config: /etc/chrony/chrony.conf
  chrony_servers: /etc/chrony/cephra.conf
  ssh_service: ssh
RedHat:
  packages:
    all: [chrony, iperf3]
    network: [iperf3]
    cluster: [podman, lvm2, procps-ng, openssh-server, openssh-clients, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, fio-engine-libaio, nvme-cli, util-linux]
    irqbalance: [irqbalance]
    client: [fio, fio-engine-rbd, ceph-common]
  repository:
    key: /etc/pki/rpm-gpg/cephra-ceph.asc
    sources: [/etc/yum.repos.d/cephra-ceph.repo]
    packages: [epel-release]
  chrony_service: chronyd
  chrony_config: /etc/chrony.conf
  chrony_servers: /etc/chrony-cephra.conf
  ssh_service: sshd
Suse:
  packages:
    all: [chrony, iperf]
    network: [iperf]
    cluster: [podman, catatonit, lvm2, procps, openssh, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, nvme-cli, util-linux]
    irqbalance: [irqbalance]
    client: [fio, ceph-common]
  chrony_service: chronyd
  chrony_config: /etc/chrony.conf
  chrony_servers: /etc/chrony-cephra.conf
  ssh_service: sshd
