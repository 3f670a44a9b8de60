"""Takes a cluster's daemons and files off a host."""

from __future__ import annotations

import contextlib
import uuid

from cephra.node.ceph.cli import MARK, Ceph
from cephra.node.inventory.collect import CEPH_HOME
from cephra.tools.command import CommandError, run
from cephra.tools.sysfs import read

HALT_S = 120
REMOVAL_S = 3600


def halt_cephadm(fsid: str) -> None:
    """Disable the manager's cephadm module, which would deploy the daemons again while they are removed.

    A failure is ignored, since a cluster that cannot answer cannot deploy anything either.
    """
    if Ceph(fsid).exists:
        with contextlib.suppress(CommandError):
            run(["ceph", "--connect-timeout=20", "mgr", "module", "disable", "cephadm"], timeout=HALT_S)


def remove(fsid: str, test: bool) -> bool:
    """Remove this cluster from this host, unless this is a dry run. Returns whether the host had any of it."""
    # Parsing the fsid refuses any text that would name another folder.
    has_folder = (CEPH_HOME / str(uuid.UUID(fsid))).exists()
    is_present = has_folder or read(MARK) == fsid
    if is_present and not test:
        run(["cephadm", "rm-cluster", "--force", "--fsid", fsid], timeout=REMOVAL_S)
        MARK.unlink(missing_ok=True)
    return is_present
