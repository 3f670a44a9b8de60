"""Takes a cluster's daemons and files off a host."""

from __future__ import annotations

import contextlib
import uuid

from cephra.node.ceph.cli import MARK, Ceph
from cephra.node.inventory.collect import CEPH_HOME
from cephra.node.sysfs import read
from cephra.tools.command import CommandError, run


def halt_cephadm(fsid: str) -> None:
    """Otherwise it redeploys daemons while they are removed. A cluster that cannot answer cannot do that either."""
    if Ceph(fsid).exists:
        with contextlib.suppress(CommandError):
            run(["ceph", "--connect-timeout=20", "mgr", "module", "disable", "cephadm"], timeout=120)


def remove(fsid: str, test: bool) -> bool:
    present = (CEPH_HOME / str(uuid.UUID(fsid))).exists() or read(MARK) == fsid
    if present and not test:
        run(["cephadm", "rm-cluster", "--force", "--fsid", fsid], timeout=3600)
        MARK.unlink(missing_ok=True)
    return present
