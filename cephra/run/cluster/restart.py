"""Restarts the OSDs whose options changed, a host at a time, each time from a clean cluster."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.run.cluster import converge
from cephra.run.session import Outcome, Session
from cephra.tools.command import wait_until


def restart(session: Session) -> Outcome:
    # In a dry run the state cephra_ceph.osds_current tells of these.
    due = {} if session.test else _stale(session)
    for host, names in due.items():
        _restart(session, host, names)
    return Outcome(f"restarted the OSDs on {', '.join(due)}" if due else "none due", dict(due), quiet=not due)


def _stale(session: Session) -> dict[str, list[str]]:
    survey = session.survey
    stale = session.on_admin("stale_osds")
    names = {host: survey.hostname(host) for host in survey.hosts("osd")}
    return {host: stale[name] for host, name in names.items() if name in stale}


def _restart(session: Session, host: str, names: list[str]) -> None:
    cephadm, survey = session.plan.settings.cephadm, session.survey
    lives = session.on_admin("osd_lives")
    # An OSD that an option keeps from starting must be able to get the mended one.
    if all(lives[name] is not None for name in names):
        converge.apply(session, "admin", "cephra.ceph.ready")
    session.progress.doing(f"restarting the OSDs on {host}")
    session.fleet.call([host], "cephra_cluster.restart_osds", cephadm.deadline, fsid=survey.fsid, names=names)
    if left := wait_until(lambda: ", ".join(_stale(session).get(host, ())), cephadm.stall_s, follows_progress=True):
        raise CephraError(f"{host}: {left} did not come up again. See `cephadm logs --name {names[0]}` there")
