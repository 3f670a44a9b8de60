"""Everything that `check` asks of a node. It only reads."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from cephra.node import sysfs
from cephra.node.ceph import releases
from cephra.node.ceph.build import keys
from cephra.node.disks import drives, namespaces
from cephra.node.inventory import clock, host, limits
from cephra.node.inventory.types import Collected, Drive, DriveSelector, ListedDrive
from cephra.node.tuning import catalog, firewalld
from cephra.tools.command import run

CEPH_HOME = Path("/var/lib/ceph")
ADMIN_KEYRING = Path("/etc/ceph/ceph.client.admin.keyring")


def clusters() -> list[str]:
    """The fsid of each cephadm cluster that has a daemon here."""
    return sorted({unit.parts[-3] for unit in CEPH_HOME.glob("*-*-*-*-*/*/unit.run")})


def _key_type(text: str) -> int | None:
    """Of the first cephx key in a text. Each begins with its type, as two bytes."""
    found = re.search(r"(?:^|=\s*)(A[Qg][A-D][A-Za-z0-9+/]{30,})", text, re.MULTILINE)
    return keys.type_of(found[1]) if found else None


def _reads_aes256k() -> bool | None:
    """Whether the host's own Ceph, if it has any, knows that type of key."""
    if not shutil.which("ceph-authtool"):
        return None
    made = run(["ceph-authtool", "--gen-print-key", "--key-type=aes256k"], check=False).stdout
    return _key_type(made) == releases.AES256K


def _sysctl_fault() -> str | None:
    """What cephadm would stumble over: it reads all of `sysctl -a`, and splits each line at every `=`."""
    if not shutil.which("sysctl"):
        return None
    listed = run(["sysctl", "-a"], check=False)
    if listed.status:
        return f"exits with {listed.status}"
    odd = (line.partition("=")[0].strip() for line in listed.stdout.splitlines() if line.count("=") > 1)
    return next((f"has a `=` in the value of {name}" for name in odd), None)


def _kernel_clients(kernel: str) -> list[str]:
    """Those that are loaded, or can be."""
    listed = sysfs.read(Path("/lib/modules", kernel, "modules.dep"))
    signs = {"rbd": "/sys/bus/rbd", "ceph": "/sys/module/ceph", "fuse": "/dev/fuse"}
    return [name for name, sign in signs.items() if Path(sign).exists() or f"/{name}.ko" in listed]


def selected_drives(selector: DriveSelector, listed: list[ListedDrive], fsid: str) -> list[Drive]:
    """With those that a cut-off change of namespaces has left smaller, or without any block device."""
    half_made = {drive["id"]: drive for drive in namespaces.unfinished(fsid) if _was_selected(selector, drive)}
    selected = [drive for drive in listed if drives.selects(selector, drive) or drive["id"] in half_made]
    found = drives.inspect_all(selected, fsid)
    for index, drive in enumerate(found):
        if before := half_made.pop(drive["id"], None):
            found[index] = {**before, "osd_of": None, "in_use": drive["in_use"], "contents": drive["contents"]}
            found[index]["namespaces_unfinished"] = True
    for before in half_made.values():
        found.append({**before, "osd_of": None, "in_use": [], "namespaces_unfinished": True})
    return found


def _was_selected(selector: DriveSelector, drive: Drive) -> bool:
    """Its paths may be gone, so it counts as still being at those that the site names."""
    others = selector.copy()
    has_paths = bool(others.pop("paths", None))
    return drives.selects(others, drive) if others else has_paths


def take(selector: DriveSelector, tuning: Mapping[str, str], fsid: str) -> Collected:
    found = drives.listing()
    selected = [drive for drive in found if drives.selects(selector, drive)]
    facts = host.describe()
    interfaces = {link["interface"] for link in facts["addresses"]} - {"lo"} if firewalld.is_running() else ()
    return {
        **facts,
        "admin_key_type": _key_type(sysfs.read(ADMIN_KEYRING)),
        "reads_aes256k": _reads_aes256k(),
        "sysctl_fault": _sysctl_fault(),
        "zones": {name: firewalld.zone_of(name) for name in sorted(interfaces)},
        "limits": limits.describe(),
        "kernel_clients": _kernel_clients(facts["kernel"]),
        "synchronised": clock.is_synchronised(),
        "free_in_var": shutil.disk_usage("/var/lib").free >> 30 << 30,
        "clusters": clusters(),
        "tuning": catalog.describe(tuning),
        "drives": selected_drives(selector, found, fsid),
        "other_drives": [f"{drive['path']} {drive['model']}".strip() for drive in found if drive not in selected],
    }
