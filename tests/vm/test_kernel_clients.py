"""The kernel's RBD and CephFS: a virtual machine is the load host of the lab's cluster. The tests run in order."""

import subprocess

import disk
import pytest
import qemu
import yaml
from support import command, only, pillar, started_lab, succeeds

from cephra.lab import layout, network
from cephra.tools.command import wait_until

TAP, ADDRESS = "vm", "192.0.2.16"
BLOCKS = {"mode": "randrw", "read_percent": 70, "block_size": "4KiB", "clients": 1, "queue_depth": 4}
KRBD, FS = {"tool": "krbd", **BLOCKS}, {"tool": "cephfs", "clients": 2, "queue_depth": 1}
SIZES = {"runtime": 10, "images": {"size": "320MiB"}, "objects": {"size": "32MiB"}, "files": {"count": 600}}
WORKLOADS = {
    "raw": {**KRBD, "clients": 2, "map_options": "queue_depth=64"},
    "on-xfs": {**KRBD, "filesystem": "xfs"},
    "on-a-clone": {**KRBD, "image": "clone"},
    "discards": {"tool": "krbd", "mode": "randtrim", "block_size": "1MiB", "clients": 1, "queue_depth": 2},
    "files": {"tool": "cephfs", **BLOCKS},
    **{mode: {**FS, "mode": mode} for mode in ("create", "stat", "delete")},
}


def ip(*words, namespace=None):
    subprocess.check_call([*(["nsenter", f"--net={namespace}"] if namespace else []), "ip", *words])


@pytest.fixture(scope="module")
def rack(root, tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    guest = qemu.Guest(
        disk.SERVER, home, ["-netdev", f"tap,id=peer,ifname={TAP},script=no,downscript=no", *qemu.port("peer")]
    )
    with started_lab(home, f"--release={disk.RELEASE}") as lab:
        site = yaml.safe_load((file := home / "site/site.sls").read_text())
        site["cephra"]["roles"]["client"], site["cephra"]["time"] = ["vm"], {"max_offset": "1m"}
        file.write_text(yaml.safe_dump(site))
        with guest.running():
            ip("link", "set", TAP, "netns", str(network.SWITCH))
            ip("link", "set", TAP, "master", "switch", "up", namespace=network.SWITCH)
            ports = f"master_port: {layout.RETURN_PORT}\npublish_port: {layout.PUBLISH_PORT}\n"
            guest.run("cat >> /etc/salt/minion.d/vm.conf", ports.encode())
            guest.run(f"ip link delete bond0; ip link set peer up; ip address add {ADDRESS}/24 dev peer")
            guest.run("systemctl restart salt-minion")

            def absent():
                command("salt-key", "--yes", "--accept", "vm", cwd=home)
                return lab.salt("--timeout=30", "vm", "test.ping").returncode and "no minion"

            assert not wait_until(absent, 600, 5)
            yield lab, guest


def test_the_kernels_clients_give_valid_points(rack):
    lab, guest = rack
    baseline = {"drives": {"tests": None}, "network": {"enabled": False}, "osds": False}
    run = lab.deploy(only(WORKLOADS, "lab", SIZES, baseline=baseline))
    print(guest.run("uname -r"))
    tools = {point["workload"]: point["tool"] for point in run["points"]}
    assert tools == {name: each["tool"] for name, each in WORKLOADS.items()}
    assert guest.run("rbd showmapped; grep /run/cephra /proc/mounts || true") == ""


def test_clean_unmaps_and_unmounts_what_a_killed_run_left(rack):
    lab, guest = rack
    succeeds(lab.salt("--timeout=300", "vm", "cephra_tool.cephfs_mount"))
    succeeds(lab.salt("--timeout=300", "vm", "cephra_tool.krbd_map_images", "cephra", "{vm: [cephra-1]}", "[]", "ext4"))
    assert len(guest.run("grep /run/cephra /proc/mounts").splitlines()) == 2
    succeeds(lab.orchestrate("clean", pillar({})))
    assert (
        guest.run("rbd showmapped; grep /run/cephra /proc/mounts || true; ls -d /run/cephra 2>/dev/null || true") == ""
    )
