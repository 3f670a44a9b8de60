"""The real states on a QEMU machine with two NUMA nodes and emulated NVMe. The tests follow one machine in order.

`make test-vm` runs this in a network namespace of its own, so the machine reaches the master and nothing else.
"""

import json
import re
import socket

import disk
import pytest
import yaml
from support import BIN, FSID, Lab, command, pillar, refused, succeeds

from cephra.lab import image, layout
from cephra.run import master
from cephra.tools import command as commands
from cephra.workspace import Workspace

GIB = 2**30
# QEMU cannot make namespaces, so PAIR comes with its two, and SINGLE stands for a drive that cannot manage them.
DRIVES = {"PAIR": [7, 6], "SINGLE": [8], "MOUNTED": [6], "PARTED": [6, 6], "HELD": [6]}
SITE = {
    "ra": "lab",
    "roles": dict.fromkeys(("mon", "osd", "client"), "vm"),
    "networks": {"public": "10.0.2.0/24"},
    "drives": {"serials": ["PAIR", "SINGLE"]},
    "time": {"max_offset": "1m"},
    "cephadm": {"image": image.CEPH_IMAGE, "pull": False, "deadline": "1h"},
    "layout": {"method": "namespaces", "db_percent": 10},
    "pools": {"cephra": {"size": 1, "pg_num": 4}},
    "ceph": {"config": {"mgr": {"mgr/cephadm/use_repo_digest": False}}},
    "os": {
        "sysctl": {"vm.swappiness": 1},
        "transparent_hugepages": "never",
        "cpu_governor": "performance",
        "rq_affinity": 2,
        "interrupts": "pinned",
        "mtu": 1400,
    },
}
TUNING = (
    "cat /proc/sys/vm/swappiness /sys/class/net/e*/mtu; grep -o '\\[.*]' /sys/kernel/mm/transparent_hugepage/enabled;"
    "sort -u /sys/block/nvme*/queue/rq_affinity;"
    "for n in $(ls /sys/class/net/e*/device/../msi_irqs); do cat /proc/irq/$n/smp_affinity_list; done | sort -u"
)
TUNED, UNTUNED = ["1", "1400", "[never]", "2", "0", "1"], ["60", "1500", "[always]", "1", "0-1"]


def qemu(home):
    argv = ["qemu-system-x86_64", "-machine", "q35", "-accel", "tcg", "-cpu", "max", "-smp", "2,sockets=2", "-m", "6G"]
    argv += ["-display", "none", "-nodefaults", "-serial", f"file:{home}/console.log"]
    argv += ["-kernel", disk.FOLDER / "vmlinuz", "-initrd", disk.FOLDER / "initrd.img"]
    argv += ["-append", "root=LABEL=system rw console=ttyS0 mitigations=off apparmor=0"]
    argv += ["-netdev", "user,id=net", "-device", "virtio-net-pci,netdev=net,romfile=,bus=pcie.0"]
    for node in (0, 1):
        argv += ["-object", f"memory-backend-ram,id=m{node},size=3G", "-numa", f"node,cpus={node},memdev=m{node}"]
    argv += ["-device", "pxb-pcie,id=far,bus_nr=32,numa_node=1,bus=pcie.0"]
    argv += ["-device", "pcie-root-port,id=remote,bus=far,chassis=1"]
    argv += ["-drive", f"file={disk.FOLDER}/system,if=none,id=system,format=raw,snapshot=on"]
    argv += ["-device", "nvme,serial=SYSTEM,drive=system,bus=pcie.0"]
    for serial, sizes in DRIVES.items():
        argv += ["-device", f"nvme-subsys,id=s{serial},nqn={serial}"]
        argv += [
            "-device",
            f"nvme,id={serial},serial={serial},subsys=s{serial},bus={'remote' if serial == 'SINGLE' else 'pcie.0'}",
        ]
        for number, size in enumerate(sizes):
            with (home / f"{serial}{number}").open("wb") as backing:
                backing.truncate(size * GIB)
            argv += ["-drive", f"file={backing.name},if=none,id={serial}{number},format=raw,cache=unsafe"]
            argv += ["-device", f"nvme-ns,drive={serial}{number},bus={serial}"]
    return list(map(str, argv))


class Machine(Lab):
    def salt(self, *arguments, wait=600):
        return command("salt", f"--timeout={wait}", "--out=json", "vm", *arguments, cwd=self.home)

    def run(self, script):
        return json.loads(succeeds(self.salt("cmd.shell", script)))["vm"]

    def ceph(self, *words):
        return json.loads(self.run(f"ceph --format=json {' '.join(words)}"))

    def await_boot(self, after=None):
        def pending():
            assert self.process.poll() is None, "QEMU has ended"
            answer = self.salt("file.read", "/proc/sys/kernel/random/boot_id", wait=10).stdout
            self.boot = "".join(re.findall(r"[0-9a-f-]{36}", answer))
            return self.boot in ("", after) and "the minion does not answer"

        assert not commands.wait_until(pending, 900)

    def surveyed(self):
        host = json.loads((self.home / ".cephra/master/cephra/survey.json").read_text())["inventory"]["vm"]
        return host, {drive["serial"]: drive for drive in host["drives"]}


@pytest.fixture(scope="module")
def vm(root, tmp_path_factory):
    assert [name for _, name in socket.if_nameindex() if name.startswith("e")] == [], "run this by `make test-vm`"
    home = tmp_path_factory.mktemp("vm")
    ports = {"publish_port": layout.PUBLISH_PORT, "ret_port": layout.RETURN_PORT}
    slow = {"timeout": 180, "gather_job_timeout": 20, "worker_threads": 3}
    master.configure(Workspace(home), {"interface": "127.0.0.1", "auto_accept": True, **ports, **slow})
    Workspace(home).site_file.write_text(yaml.safe_dump({"cephra": SITE}))
    processes = [commands.spawn([str(BIN / "salt-master")], cwd=home), commands.spawn(qemu(home))]
    try:
        machine = Machine(home)
        machine.process = processes[1]
        machine.await_boot()
        yield machine
    finally:
        for process in processes:
            commands.kill(process)


def test_the_inventory_sees_the_hardware(vm):
    succeeds(vm.orchestrate("check"))
    host, drives = vm.surveyed()
    assert (host["numa_nodes"], host["cores"], host["mitigations"], host["device_mapper"]) == (2, 2, False, True)
    assert host["tuning"]["cpu_governor"] == {"value": None, "writable": False}
    assert (drives["PAIR"]["capacity"], len(drives["PAIR"]["devices"])) == (13 * GIB, 2)
    single = drives["SINGLE"]
    assert (single["model"], single["numa_node"], single["wear_percent"]) == ("QEMU NVMe Ctrl", 1, 0)
    assert single["max_namespaces"] == 0
    assert single["firmware"]
    assert "GT/s x" in single["pcie"]


def test_drives_in_use_are_refused_even_with_consent(vm):
    def path(serial, namespace=1):
        return f"$(ls /dev/disk/by-id/nvme-*_{serial}_{namespace})"

    vm.run(
        f"set -e; mkfs.ext4 -q {path('MOUNTED')}; mount {path('MOUNTED')} /mnt;"
        f"echo ,1G | sfdisk -q {path('PARTED', 2)}; vgcreate theirs {path('HELD')}; lvcreate -L 1G -n data theirs"
    )
    drives = {"serials": ["SYSTEM", "MOUNTED", "PARTED", "HELD"], "wipe": ["SYSTEM", "MOUNTED", "HELD"]}
    refused(
        vm.orchestrate("baseline", pillar({"drives": drives})),
        "(serial SYSTEM) is the system disk",
        "(serial MOUNTED) is mounted at /mnt",
        "(serial PARTED) holds partition",
        "(serial HELD) is held by theirs-data",
    )
    assert "held by theirs-data" in vm.salt("cephra_node.wipe", "/dev/any", "HELD", FSID).stdout


def test_tuning_is_applied_and_survives_a_reboot(vm):
    assert vm.run(TUNING).split() == UNTUNED
    succeeds(vm.orchestrate("prepare"))
    assert vm.run(TUNING).split() == TUNED
    vm.run("systemd-run --on-active=2 systemctl reboot")
    vm.await_boot(after=vm.boot)
    assert vm.run(TUNING).split() == TUNED
    assert "nothing changed" in succeeds(vm.orchestrate("prepare"))


def test_read_ahead_is_set_for_a_test_and_put_back(vm):
    show = "cat /sys/block/$(basename $(realpath /dev/disk/by-id/nvme-*_SINGLE_1))/queue/read_ahead_kb"
    before = vm.run(show)
    succeeds(vm.salt("cephra_node.read_ahead", "{vm: [SINGLE]}", "0"))
    assert vm.run(show) == "0" != before
    succeeds(vm.salt("cephra_node.read_ahead", "{vm: [SINGLE]}"))
    assert vm.run(show) == before


def test_namespaces_and_logical_volumes_become_running_osds(vm):
    succeeds(vm.orchestrate("cluster"))
    vm.assert_dbs_are_beside_their_osds(2)
    drives = vm.surveyed()[1]
    assert (drives["PAIR"]["division"], drives["SINGLE"]["division"]) == ("namespaces", "volumes")
    assert [[volume["role"] for volume in drive["volumes"]] for drive in drives.values()] == [["data", "db"]] * 2


def test_teardown_blanks_our_drives_only_and_undoes_the_tuning(vm):
    vm.tear_down()
    assert vm.run("vgs --noheadings --options=name").split() == ["theirs"]
    assert vm.run(TUNING).split() == UNTUNED
    succeeds(vm.orchestrate("check"))
    assert [(drive["contents"], drive["in_use"]) for drive in vm.surveyed()[1].values()] == [([], [])] * 2


def test_the_same_node_then_takes_one_osd_on_a_whole_drive(vm):
    whole = {"layout": {"method": "lvm", "db_percent": None}, "drives": {"serials": ["SINGLE"]}}
    succeeds(vm.orchestrate("cluster", pillar(whole)))
    (osd,) = vm.ceph("osd", "metadata")
    assert (osd["bluefs_dedicated_db"], osd["bluestore_bdev_dev_node"][:8]) == ("0", "/dev/dm-")
    vm.tear_down()
    assert vm.run("vgs --noheadings --options=name").split() == ["theirs"]
