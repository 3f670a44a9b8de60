"""Ends a run: records what it ran on."""

from __future__ import annotations

import time

from cephra.results import record
from cephra.results.folder import Snapshot
from cephra.results.validation import checked
from cephra.run import restore
from cephra.run.session import Session

PEERING, PEERING_S = {"PG_AVAILABILITY", "PG_DEGRADED"}, 30


def close(session: Session) -> tuple[record.Run, list[str]]:
    """The finished run, and warnings about it."""
    assert session.recorder
    survey, warnings = session.survey, []
    if session.store.journal.of_tests():
        warnings += restore.restore(session.fleet, session.store)
    restore.record_what_is_left(session.recorder, session.store)
    session.recorder.update(versions=session.fleet.call(survey.hosts("all"), "cephra_node.versions"))
    if any(map(session.has, ("cephra.benchmark", "cephra.experiment", "cephra.tune"))) and session.plan.points:
        cluster = _snapshot(session)
        session.recorder.update(cluster=cluster)
        warnings += [f"{code}: {check['summary']['message']}" for code, check in cluster["health"]["checks"].items()]
    run = session.finish_run()
    assert run
    return run, warnings


def _snapshot(session: Session) -> Snapshot:
    """The balancer has just been turned back on. The moment in which it moves PGs is not the health of the run."""
    deadline = time.monotonic() + PEERING_S
    while True:
        cluster = checked(session.on_admin("snapshot"), Snapshot, session.survey.admin)
        if not cluster["health"]["checks"].keys() & PEERING or time.monotonic() >= deadline:
            return cluster
        time.sleep(2)
