"""The step that measures the plan's Ceph points."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.plan import advice
from cephra.plan.points import Point
from cephra.ra.units import counted, time_text
from cephra.run import converge, measuring
from cephra.run.conditions import Conditions
from cephra.run.session import Outcome, Session
from cephra.run.sweep import Sweep

PREREQUISITES = (("all", "cephra.node"), ("admin", "cephra.ceph"), ("client", "cephra.client"))
WAITED_FOR = "would wait for the cluster: "
"""A cluster that is only recovering is no reason to refuse: each point waits for it."""


def measure(session: Session) -> Outcome:
    plan = session.plan
    if not plan.points:
        return Outcome("no points planned")
    if not session.has("cephra.ceph.storage"):
        _require_converged(session)
    session.warnings += advice.of_data(plan.shape, plan.data)
    if session.test:
        names = [point.name for point in plan.points]
        return Outcome(f"would measure {len(names)} points in about {time_text(plan.benchmark_s)}", {"points": names})
    return sweep(session)


def sweep(session: Session) -> Outcome:
    plan, done = session.plan, measuring.finished(session, "ceph")
    numbers = range(1, plan.settings.benchmark.iterations + 1)
    todo = [(point, number) for point in plan.points for number in numbers if (point.name, number) not in done]
    measure_points(session, todo)
    earlier = f", after {counted(len(done), 'measurement')} before the run was resumed" if done else ""
    return Outcome(f"measured {counted(len(plan.points), 'point')}{earlier}", {"points": len(todo)})


def measure_points(session: Session, todo: list[tuple[Point, int]], labels: Mapping[str, Any] = {}) -> None:
    """Exactly these points, each with the number of its iteration. `labels` become keys of each result."""
    with measuring.observed(session, [*session.plan.points, *(point for point, _ in todo)]) as telemetry:
        work = Sweep(session, Conditions(session, telemetry), todo, labels)
        work.run()
    if work.lost:
        raise Problems(work.lost)


def _require_converged(session: Session) -> None:
    """A run records its settings, so it must not measure a cluster that has others."""
    session.progress.doing("comparing the cluster with the plan")
    found = [line for role, sls in PREREQUISITES for line in converge.apply(session, role, sls, test=True).details]
    if pending := [line for line in found if WAITED_FOR not in line]:
        listed = "".join(f"\n  {line}" for line in pending)
        raise CephraError(f"The cluster is not as planned. Run orch.prepare and orch.cluster, or orch.deploy:{listed}")
