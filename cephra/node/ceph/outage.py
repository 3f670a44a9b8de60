"""Stops OSDs for a failure test, and starts them again. A timer on their host does that if nobody else does."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.errors import CephraError
from cephra.node.ceph.build.restart import units_of
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import CommandError, last_lines, run

WAIT_S = 600


def require_safe(ceph: Ceph, names: Sequence[str]) -> None:
    try:
        ceph.do("osd", "ok-to-stop", *(name.removeprefix("osd.") for name in names))
    except CommandError as error:
        said = last_lines(str(error)).rpartition("\n")[2]
        raise CephraError(f"{', '.join(names)} stays up, as Ceph does not agree to stop it. {said}") from None


def _timer(fsid: str) -> str:
    return f"cephra-start-osds-{fsid}"


def stop(fsid: str, names: Sequence[str], at_most_s: int) -> None:
    units = units_of(fsid, names)
    if idle := [unit for unit in units if run(["systemctl", "is-active", unit], check=False).status]:
        raise CephraError(f"{idle[0]} does not run here. Only OSDs that cephadm deployed can be stopped")
    _disarm(fsid)
    # cephadm's units give up after five starts in half an hour.
    run(["systemctl", "reset-failed", *units], check=False)
    timer = [f"--unit={_timer(fsid)}", f"--on-active={int(at_most_s)}", "--timer-property=AccuracySec=1", "--collect"]
    run(["systemd-run", *timer, "systemctl", "start", *units])
    run(["systemctl", "stop", *units], timeout=WAIT_S)
    # If a unit counted as failed, cephadm would raise a health warning that outlasts the test.
    run(["systemctl", "reset-failed", *units], check=False)


def start(fsid: str, names: Sequence[str]) -> None:
    """Does nothing to OSDs that run."""
    units = units_of(fsid, names)
    run(["systemctl", "reset-failed", *units], check=False)
    run(["systemctl", "start", *units], timeout=WAIT_S)
    _disarm(fsid)


def _disarm(fsid: str) -> None:
    run(["systemctl", "stop", f"{_timer(fsid)}.timer"], check=False)
