"""The user that a master runs as. Salt's packages make it `salt`, and `salt-run` becomes that user too."""

from __future__ import annotations

import contextlib
import os
import pwd
from collections.abc import Iterator
from pathlib import Path

from cephra.errors import CephraError
from cephra.workspace import Workspace


def require_reach(user: pwd.struct_passwd, folder: Path, mend: str) -> None:
    """Raise unless the user can enter each existing folder on the way to `folder`. `mend` ends the message."""
    if user.pw_uid in (0, os.geteuid()):
        return
    if os.geteuid() != 0:
        raise CephraError(f"The master runs as {user.pw_name}, who must own the working folder. Use sudo")
    way = [path for path in (*reversed(folder.parents), folder) if path.exists()]
    with _acting_as(user):
        closed = [path for path in way if not os.access(path, os.X_OK, effective_ids=True)]
    if closed:
        raise CephraError(f"The master runs as {user.pw_name}, who cannot enter {closed[0]}. {mend}")


@contextlib.contextmanager
def _acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """Take the user's ids and groups for a moment. The caller is root."""
    own_group = os.getegid()
    own_groups = os.getgroups()
    try:
        os.setgroups(os.getgrouplist(user.pw_name, user.pw_gid))
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def hand_over(user: pwd.struct_passwd, workspace: Workspace) -> None:
    """Give the user the folders that the master reads and writes. Links are not followed."""
    if os.geteuid() != 0 or user.pw_uid == 0:
        return
    for top in (workspace.site, workspace.runs, workspace.master_root.parent):
        for path in (top, *top.rglob("*")):
            if path.lstat().st_uid == 0:
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
