"""The step that measures the plan's Ceph points."""

from __future__ import annotations

import time
from collections.abc import Mapping

from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.model.point import Point
from cephra.plan import advice
from cephra.plan.build import OVERHEAD_S
from cephra.run.baselines import earlier
from cephra.run.cluster import converge
from cephra.run.measure import measuring, space
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import Task
from cephra.run.session import Outcome, Session
from cephra.run.studies import budget_study, failure, search
from cephra.run.studies.study import Bench, Part, Study
from cephra.run.studies.sweep import Sweep
from cephra.units import time_text

STUDIES = [
    search.STUDY,
    failure.STUDY,
]
"""In the order in which they run. Failure tests stay last, as they leave OSDs with cold caches."""
READY = "cephra cluster ready"
"""The state that waits for health. A cluster that is only recovering is no reason to refuse: each point waits."""


def _all_at_once(session: Session, points: list[Point], todo: list[Task]) -> list[Part]:
    return [Part(sum(point.estimate_s(1, OVERHEAD_S) for point, _ in todo), lambda bench: bench.measure(todo))]


PLAIN = Study(lambda point: True, _all_at_once)


def measure(session: Session) -> Outcome:
    plan, began = session.plan, time.time()
    if not plan.points:
        return Outcome("no points planned")
    if not session.has("cephra.ceph.storage"):
        _require_converged(session)
    session.warnings += advice.of_data(plan.shape, plan.data)
    if session.test:
        names = [point.name for point in plan.points]
        details = space.preview(session) if session.survey.cluster or not session.has("cephra.ceph.storage") else []
        some = "the most telling of " if plan.benchmark_s < plan.unbudgeted_s else ""
        said = f"would measure {some}{len(names)} points in about {time_text(plan.benchmark_s)}"
        return Outcome(said, {"points": names}, details=details)
    earlier.adopt(session)
    return sweep(session, began)


def sweep(session: Session, began: float | None = None) -> Outcome:
    """First the points that no study takes, and then each study's. A budget counts from when the step `began`."""
    plan, done = session.plan, {**measuring.finished(session, "ceph"), **measuring.finished(session, failure.KIND)}
    end = budget_study.deadline(
        session, began or time.time(), [each for each in done.values() if not each.get("search")]
    )
    count, plain = (1, budget_study.until(end)) if end else (plan.settings.benchmark.iterations, PLAIN)
    todo = [(point, n) for point in plan.points for n in range(1, count + 1) if (point.name, n) not in done]
    owners = {point.name: next((each for each in STUDIES if each.takes(point)), plain) for point in plan.points}
    parts, lost = [], []
    for study in (plain, *STUDIES):
        own = [point for point in plan.points if owners[point.name] is study]
        parts += study.parts(session, own, [task for task in todo if owners[task[0].name] is study])
    with measuring.observed(session, plan.points) as telemetry:
        bench = Bench(session, Conditions(session, telemetry))
        for number, part in enumerate(parts, 1):
            bench.later_s = sum(later.seconds for later in parts[number:])
            session.progress.expect(part.seconds + bench.later_s)
            lost += part.run(bench)
    if lost and not session.is_accepting:  # whose verdict names them
        raise Problems(lost)
    before = f", after {counted(len(done), 'measurement')} before the run was resumed" if done else ""
    what = "what the budget allowed" if end else counted(len(plan.points), "point")
    return Outcome(f"measured {what}{before}", {"points": len(todo)})


def measure_points(session: Session, todo: list[Task], labels: Mapping[str, object] = {}) -> None:
    """Exactly these points, each with the number of its iteration. `labels` become keys of each result."""
    with measuring.observed(session, [*session.plan.points, *(point for point, _ in todo)]) as telemetry:
        work = Sweep(session, Conditions(session, telemetry), todo, labels)
        work.run()
    if work.lost:
        raise Problems(work.lost)


def _require_converged(session: Session) -> None:
    """A run records its settings, so it must not measure a cluster that has others."""
    session.progress.doing("comparing the cluster with the plan")
    if pending := converge.apply(session, "all", "cephra.planned", test=True, may_be_pending=READY).details:
        listed = "".join(f"\n  {line}" for line in pending)
        raise CephraError(f"The cluster is not as planned. Run orch.prepare and orch.cluster, or orch.deploy:{listed}")
