"""The devices and mounts under /run/cephra, of whichever kind."""

from __future__ import annotations

import contextlib
from pathlib import Path

from cephra.drivers import cephfs, krbd
from cephra.node.clients import mapped, mounted


def require(path: str) -> None:
    """Before a tool writes there."""
    if path.startswith(f"{cephfs.MOUNT}/"):
        mounted.require()
    else:
        mapped.require(path)


def release() -> None:
    mapped.unmap()
    mounted.unmount()
    emptied = [folder for top in (krbd.LINKS, krbd.MOUNTS) for folder in (*Path(top).glob("*"), Path(top))]
    for folder in (*emptied, Path(cephfs.MOUNT).parent):
        with contextlib.suppress(OSError):
            folder.rmdir()
