"""Facts about a node, and the wiping of its drives."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cephra.node import drives, guard, host, version
from cephra.node import inventory as taking
from cephra.node.answers import plainly
from cephra.node.disks import release as releasing
from cephra.node.tuning import catalog, ledger

if TYPE_CHECKING:
    from cephra.node.dunders import __grains__, __opts__


def hello() -> dict[str, Any]:
    """Return this node's time and a digest of the cephra code that it runs.

    CLI Example::

        salt '*' cephra_node.hello
    """
    synced = Path(__opts__["extension_modules"])
    return {
        "time": time.time(),
        "code": [version.LIBRARY, version.adapters(synced / "modules", synced / "states")],
    }


def inventory(
    selectors: dict[str, Any] | None = None, tuning: dict[str, str] | None = None, fsid: str = ""
) -> dict[str, Any]:
    """Describe this node. Only drives that its entry in ``selectors`` selects are opened, and only to read.

    CLI Example::

        salt osd1 cephra_node.inventory '{osd1: {models: ["Micron*"]}}'
    """
    with plainly():
        facts = taking.take((selectors or {}).get(__opts__["id"], {}), tuning or {}, fsid)
    system = f"{__grains__['os']} {__grains__.get('osrelease', '')}".strip()
    return {**facts, "os": system, "os_family": __grains__["os_family"], "salt": __grains__["saltversion"]}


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
    with plainly():
        return guard.wipe(path, serial, fsid)


def read_ahead(drive_ids: dict[str, list[str]], size: int | None = None) -> bool:
    """Set the read-ahead of this minion's drives for a test; without ``size``, put it back. False if it cannot be set.

    CLI Example::

        salt osd1 cephra_node.read_ahead '{osd1: [19162187C0DE]}' 131072
    """
    own = [drive for drive in drives.listing() if drive["id"] in drive_ids[__opts__["id"]]]
    paths = [drives.BLOCK / name / "queue/read_ahead_kb" for drive in own for name in drive["devices"]]
    if not all(os.access(path, os.W_OK) for path in paths):
        return False
    wanted = {} if size is None else {f"file:{path}": str(size // 1024) for path in paths}
    with plainly():
        for change in ledger.Ledger(ledger.FOR_A_TEST).compare(wanted):
            change.apply()
    return True


def release(drive_ids: dict[str, list[str]], fsid: str, test: bool = False) -> list[str]:
    """Return those of this minion's drives that belong to cluster ``fsid`` to blank. ``orch.teardown`` calls this.

    CLI Example::

        salt osd1 cephra_node.release '{osd1: [19162187C0DE]}' 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 test=True
    """
    with plainly():
        return releasing.release(drive_ids[__opts__["id"]], fsid, test)
