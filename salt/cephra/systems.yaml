# The names of packages, services and files, by the os_family grain.
Debian:
  packages:
    all: [chrony, iperf3]
    network: [iperf3]
    cluster: [podman, catatonit, lvm2, openssh-server, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, nvme-cli, fdisk]
    irqbalance: [irqbalance]
    client: [fio, ceph-common]
  chrony_service: chrony
  chrony_config: /etc/chrony/chrony.conf
  chrony_servers: /etc/chrony/cephra.conf
  ssh_service: ssh
RedHat:
  packages:
    all: [chrony, iperf3]
    network: [iperf3]
    cluster: [podman, lvm2, openssh-server, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, fio-engine-libaio, nvme-cli, util-linux]
    irqbalance: [irqbalance]
    client: [fio, fio-engine-rbd, ceph-common]
  chrony_service: chronyd
  chrony_config: /etc/chrony.conf
  chrony_servers: /etc/chrony-cephra.conf
  ssh_service: sshd
Suse:
  packages:
    all: [chrony, iperf]
    network: [iperf]
    cluster: [podman, catatonit, lvm2, openssh, python3, cephadm]
    admin: [ceph-common]
    osd: [fio, nvme-cli, util-linux]
    irqbalance: [irqbalance]
    client: [fio, ceph-common]
  chrony_service: chronyd
  chrony_config: /etc/chrony.conf
  chrony_servers: /etc/chrony-cephra.conf
  ssh_service: sshd
