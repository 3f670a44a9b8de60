"""The step that measures the plan's Ceph points."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.plan import advice
from cephra.plan.build import OVERHEAD_S
from cephra.plan.points import Point
from cephra.ra.units import counted, time_text
from cephra.run import converge, failure, measuring, outage, search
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
    """Sweeps first, then searches. Failure tests come last, as they leave OSDs with cold caches."""
    plan, done = session.plan, {**measuring.finished(session, "ceph"), **measuring.finished(session, failure.KIND)}
    count = plan.settings.benchmark.iterations
    todo = [(point, n) for point in plan.points for n in range(1, count + 1) if (point.name, n) not in done]
    plain = [(point, n) for point, n in todo if not point.latency_limit and not point.failure]
    searches, failures = [p for p in plan.points if p.latency_limit], [(p, n) for p, n in todo if p.failure]
    # A wrong name is better told now than hours later.
    for point in dict(failures):
        outage.victims(session, point)
    later = [p.estimate_s(count, OVERHEAD_S) for p in searches] + [p.estimate_s(1, OVERHEAD_S) for p, _ in failures]
    with measuring.observed(session, plan.points) as telemetry:
        conditions = Conditions(session, telemetry)

        def run(tasks: list[tuple[Point, int]], labels: Mapping[str, Any], own_s: float = 0) -> list[str]:
            work = Sweep(session, conditions, tasks, labels, sparing=True)
            work.later_s = own_s + sum(later)
            work.run()
            return work.lost

        lost = run(plain, {})
        for point in searches:
            later.pop(0)
            lost += search.search(session, point, run)
        for point, number in failures:
            session.progress.expect(sum(later))
            later.pop(0)
            lost += failure.measure(session, conditions, point, number)
    if lost:
        raise Problems(lost)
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
