"""Restarts the OSDs whose options changed.

That goes a host at a time, each time from a clean cluster. A cluster that cephra built and that holds nothing but test
data has nobody to stay available for, so there all hosts restart side by side.
"""

from __future__ import annotations

from cephra.english import some_of
from cephra.errors import Problems
from cephra.plan.experiments.changeover import RESTART_S
from cephra.run.cluster import converge
from cephra.run.session import Outcome, Session
from cephra.tools.command import wait_until


def restart(session: Session) -> Outcome:
    if session.test and session.would_restart and session.survey.is_built(session.survey.admin):
        return Outcome("would restart the OSDs whose options change", estimate_s=RESTART_S)
    # In a dry run the state cephra_ceph.osds_current tells of those that are due already.
    due = {} if session.test else _stale(session)
    if len(due) > 1 and session.fsid == session.store.identity().fsid and session.on_admin("holds_only_test_data"):
        _restart(session, due)
    else:
        for host, names in due.items():
            lives = session.on_admin("osd_lives")
            # An OSD that an option keeps from starting must be able to get the mended one.
            if all(lives[name] is not None for name in names):
                converge.apply(session, "admin", "cephra.ceph.ready")
            _restart(session, {host: names})
    return Outcome(f"restarted the OSDs on {', '.join(due)}" if due else "none due", dict(due), quiet=not due)


def _stale(session: Session) -> dict[str, list[str]]:
    survey = session.survey
    stale = session.on_admin("stale_osds")
    names = {host: survey.hostname(host) for host in survey.hosts("osd")}
    return {host: stale[name] for host, name in names.items() if name in stale}


def _restart(session: Session, due: dict[str, list[str]]) -> None:
    cephadm = session.plan.settings.cephadm

    def absent() -> dict[str, list[str]]:
        return {host: names for host, names in _stale(session).items() if host in due}

    def complaint() -> str:
        return ", ".join(name for names in absent().values() for name in names)

    session.progress.doing(f"restarting the OSDs on {some_of(list(due))}")
    session.fleet.call(list(due), "cephra_cluster.restart_osds", cephadm.deadline, fsid=session.survey.fsid, names=due)
    if wait_until(complaint, cephadm.stall_s, follows_progress=True) and (left := absent()):
        raise Problems(
            f"{host}: {', '.join(names)} did not come up again. See `cephadm logs --name {names[0]}` there"
            for host, names in left.items()
        )
