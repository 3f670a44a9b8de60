"""Facts about a node, and the wiping of its drives."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from salt.exceptions import CommandExecutionError

from cephra import signing
from cephra.node import version, withdrawal
from cephra.node.answers import as_salt_error
from cephra.node.bench.control import Control
from cephra.node.disks import drives, guard
from cephra.node.disks import release as releasing
from cephra.node.inventory import collect as taking
from cephra.node.inventory import host
from cephra.node.inventory.types import DriveSelector, InventoryReply, Package
from cephra.node.tuning import catalog, ledger

if TYPE_CHECKING:
    from cephra.node.dunders import __grains__, __opts__, __salt__


def hello() -> dict[str, object]:
    """Return this node's time and a digest of the cephra code that it runs.

    CLI Example::

        salt '*' cephra_node.hello
    """
    synced = Path(__opts__["extension_modules"])
    return {
        "time": time.time(),
        "code": [version.LIBRARY, version.adapters(synced / "modules", synced / "states", synced / "executors")],
    }


def proof(jid: str, keys: dict[str, str]) -> str:
    """Return what proves that this minion did the job ``jid``. Its entry in ``keys`` names the key to use.

    CLI Example::

        salt node1 cephra_node.proof 20260114093000000000 '{node1: ""}'
    """
    control = Control(Path(__opts__["cachedir"], "cephra"))
    if signing.name_of(key := control.key()) != keys[__opts__["id"]]:
        # Compiled anew, as the pillar in the minion's memory may be older than the master's keys.
        unmasked = {"unmask": True} if __grains__["saltversioninfo"][0] >= 3008 else {}
        pillar = __salt__["pillar.items"](pillar={"cephra_orch": {"proof": True}}, **unmasked).get("cephra") or {}
        if not (key := pillar.get("minion", {}).get("signing_key")):
            raise CommandExecutionError(pillar.get("error", "its pillar has no part of cephra's"))
        control.keep_key(key)
    return signing.proof(key, jid)


def inventory(
    selectors: dict[str, DriveSelector] | None = None, tuning: dict[str, str] | None = None, fsid: str = ""
) -> InventoryReply:
    """Describe this node. Only drives that its entry in ``selectors`` selects are opened, and only to read.

    CLI Example::

        salt osd1 cephra_node.inventory '{osd1: {models: ["Micron*"]}}'
    """
    with as_salt_error():
        facts = taking.take((selectors or {}).get(__opts__["id"], {}), tuning or {}, fsid)
    return {
        **facts,
        "codename": __grains__.get("oscodename"),
        "os_major": __grains__.get("osmajorrelease"),
        "packages": {name: _package(name) for name in ("cephadm", "ceph-common") if "pkg.version" in __salt__},
        "os": f"{__grains__['os']} {__grains__.get('osrelease', '')}".strip(),
        "os_family": __grains__["os_family"],
        "salt": __grains__["saltversion"],
    }


def _package(name: str) -> Package:
    """The version that is installed, or else the one that the host's sources offered when it last asked them."""
    if installed := __salt__["pkg.version"](name):
        return {"installed": installed}
    try:
        return {"offered": __salt__["pkg.latest_version"](name, refresh=False)}
    except CommandExecutionError:  # its sources cannot be read, which matters only if something is to be installed
        return {}


def withdraw(order: str) -> bool:
    """Take back the state run that an orchestration gave as ``order``. cephra's own states end within a second or two.

    CLI Example::

        salt '*' cephra_node.withdraw 9f0c3a
    """
    withdrawal.withdraw(__opts__["cachedir"], order)
    return True


def is_withdrawn(order: str) -> bool:
    """Return whether ``withdraw`` has been called for this order.

    CLI Example::

        salt node1 cephra_node.is_withdrawn 9f0c3a
    """
    return withdrawal.is_withdrawn(__opts__["cachedir"], order)


def versions() -> dict[str, str]:
    """Return the versions of the tools that cephra runs here.

    CLI Example::

        salt '*' cephra_node.versions
    """
    return host.versions()


def drop_caches() -> bool:
    """Drop the page cache. Returns False where the kernel does not allow it.

    CLI Example::

        salt '*' cephra_node.drop_caches
    """
    return catalog.drop_caches()


def wipe(path: str, serial: str, fsid: str) -> list[str]:
    """Erase the drive at ``path`` if it has this serial number, is idle and is no OSD of cluster ``fsid``.

    The orchestrations call this for drives in ``cephra:drives:wipe``.

    CLI Example::

        salt osd1 cephra_node.wipe /dev/nvme3n1 '"19162187C0DE"' 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        return guard.wipe(path, serial, fsid)


def clear_old_baseline(path: str, identity: str, fsid: str, span: int | None = None) -> bool:
    """Make a drive read as blank whose only data lies where an earlier release's baseline of this ``span`` wrote.

    CLI Example::

        salt osd1 cephra_node.clear_old_baseline /dev/nvme3n1 '"19162187C0DE"' 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        guard.clear_old_baseline(path, identity, fsid, span)
    return True


def restore_namespaces(identity: str, fsid: str) -> bool:
    """Give a drive its own namespaces back, after a change of them for cluster ``fsid`` was cut off.

    CLI Example::

        salt osd1 cephra_node.restore_namespaces '"19162187C0DE"' 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        guard.restore_namespaces(identity, fsid)
    return True


def read_ahead(drive_ids: dict[str, list[str]], size: int | None = None) -> bool:
    """Set the read-ahead of this minion's drives for a test; without ``size``, put it back. False if it cannot be set.

    CLI Example::

        salt osd1 cephra_node.read_ahead '{osd1: [19162187C0DE]}' 131072
    """
    own = [drive for drive in drives.listing() if drive["id"] in drive_ids[__opts__["id"]]]
    names = [
        name for drive in own for device in drive["devices"] for name in catalog.with_volumes(drives.BLOCK, device)
    ]
    paths = [drives.BLOCK / name / "queue/read_ahead_kb" for name in names]
    if not all(os.access(path, os.W_OK) for path in paths):
        return False
    wanted = {} if size is None else {f"file:{path}": str(size // 1024) for path in paths}
    with as_salt_error():
        for change in ledger.Ledger(ledger.FOR_A_TEST).compare(wanted):
            change.apply()
    return True


def erase_osd_drives(drive_ids: dict[str, list[str]], fsid: str, test: bool = False) -> list[str]:
    """Erase those of this minion's drives that belong to cluster ``fsid``. ``orch.teardown`` calls this.

    CLI Example::

        salt osd1 cephra_node.erase_osd_drives '{osd1: [19162187C0DE]}' 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 test=True
    """
    with as_salt_error():
        return releasing.erase_osd_drives(drive_ids[__opts__["id"]], fsid, test)
