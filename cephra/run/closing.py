"""Ends a run: records what it ran on."""

from __future__ import annotations

from cephra.run import record
from cephra.run.session import Session


def close(session: Session) -> tuple[record.Run, list[str]]:
    """The finished run, and warnings about it."""
    assert session.recorder
    survey, warnings = session.survey, []
    session.recorder.update(versions=session.fleet.call(survey.hosts("all"), "cephra_node.versions"))
    if (session.has("cephra.benchmark") or session.has("cephra.experiment")) and session.plan.points:
        cluster = session.on_admin("snapshot")
        session.recorder.update(cluster=cluster)
        warnings += [f"{code}: {check['summary']['message']}" for code, check in cluster["health"]["checks"].items()]
    run = session.finish_run()
    assert run
    return run, warnings
