"""Measures a point through the failure and the return of OSDs. However it ends, they are started again."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from functools import partial

from cephra.errors import CephraError, Problems
from cephra.master.journal import StoppedOsds
from cephra.model.point import Point
from cephra.plan.build import OVERHEAD_S
from cephra.results import figures
from cephra.results.types import Result, as_test
from cephra.run import restore
from cephra.run.measure import checks, demands, load, measuring, outcome
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import Task
from cephra.run.session import Session
from cephra.run.studies import outage, phases
from cephra.run.studies.study import Bench, Part, Study
from cephra.units import time_text

KIND = "failure"
OTHER_POOLS_S = 30
"""For pools that are not the test's to recover from the test before."""
SPARE_S = outage.ANSWER_S
LIVE_FROM_ISSUE = (
    "the latency of the phases and the timeline counts from when an I/O was issued, not from when it was due, "
    "so a pause shows in their IOPS and hardly in their percentiles"
)


def _parts(session: Session, points: list[Point], todo: list[Task]) -> list[Part]:
    def run(task: Task, bench: Bench) -> list[str]:
        return measure(session, bench.conditions, *task)

    # A wrong name is better told now than hours later.
    for point in dict(todo):
        outage.victims(session, point)
    return [Part(task[0].estimate_s(1, OVERHEAD_S), partial(run, task)) for task in todo]


STUDY = Study(lambda point: point.failure is not None, _parts)


def measure(session: Session, conditions: Conditions, point: Point, iteration: int) -> list[str]:
    """Returns why it was given up. Raises unless the cluster is whole and clean at the end."""
    victims = outage.victims(session, point)
    conditions.await_health()

    def refusal() -> str | None:
        try:
            _require_safe(session, victims, point)
        except CephraError as error:
            session.fleet.wait(lambda: "asking again soon", 3)
            return str(error)
        return None

    if reason := session.fleet.wait(refusal, OTHER_POOLS_S):
        return [f"{point.name}: {reason}"]
    lost = []
    try:
        (result,) = measuring.until_valid(
            session, point.name, lambda: [_attempt(session, conditions, point, iteration, victims)], measuring.Hopeless
        )
        session.progress.line(f"{point.name}: {result['text']}")
    except Problems as error:
        lost = error.problems
    restore.start_osds(session.fleet, session.store)
    conditions.await_health()
    return lost


def _require_safe(session: Session, victims: outage.Victims, point: Point) -> None:
    rebuilt = point.pool if point.failure and point.failure.rebuild else None
    session.on_admin("require_safe_to_stop", names=victims.names, rebuilt_pool=rebuilt)


@contextlib.contextmanager
def _under_profile(session: Session, conditions: Conditions, profile: str | None) -> Iterator[None]:
    """The step's end gives the profile back in any case."""
    if not profile:
        yield
        return
    try:
        session.on_admin("use_mclock_profile", profile=profile)
        conditions.sameness.expect_this()
        yield
    finally:
        with contextlib.suppress(CephraError):
            session.on_admin("use_mclock_profile")
        conditions.sameness.look_anew()


def _attempt(
    session: Session, conditions: Conditions, point: Point, iteration: int, victims: outage.Victims
) -> tuple[Result, dict[str, str]]:
    assert point.failure
    restore.start_osds(session.fleet, session.store)
    conditions.recheck()
    longest = point.runtime_s + point.failure.down_s + point.failure.max_recovery_s + point.failure.after_s + SPARE_S
    requests, before = conditions.establish(dataclasses.replace(point, runtime_s=longest))
    with _under_profile(session, conditions, point.failure.mclock_profile):
        course, measured = _under_load(session, conditions, point, victims, requests, longest)
        # If that fails now, the result is still worth keeping, and the caller tries again.
        with contextlib.suppress(CephraError):
            restore.start_osds(session.fleet, session.store)
        result = _result(point, victims, course, measured, conditions, before["notes"])
    return {"iteration": iteration, **before, **result}, measured.files()


def _under_load(
    session: Session,
    conditions: Conditions,
    point: Point,
    victims: outage.Victims,
    requests: load.Requests,
    most_s: int,
) -> tuple[outage.Course, load.Load]:
    assert session.telemetry and point.failure
    survey, failure = session.survey, point.failure
    if failure.rebuild:  # again, now that the test's data is written
        _require_safe(session, victims, point)
    session.store.journal.write(StoppedOsds(survey.fsid, survey.admin, *victims, failure.fault.repair, failure.rebuild))
    course = outage.Course(session, point, victims, conditions.lag_s)
    guard = conditions.guard(point)

    def reason_to_stop(start: float) -> str | None:
        return guard.reason_to_stop(start) or course.reason_to_stop(start)

    with session.fleet.serving(course):
        seconds, ramp_s = point.ramp_s + most_s, point.ramp_s
        measured = load.run(
            session, point.name, requests, seconds, ramp_s, reason_to_stop, None, course.enough, point.runtime_s
        )
    guard.raise_if_stopped()
    return course, measured


def _result(
    point: Point,
    victims: outage.Victims,
    course: outage.Course,
    measured: load.Load,
    conditions: Conditions,
    notes: list[str],
) -> Result:
    assert point.failure
    clients, problems = measured.of(point)
    timed = measured.timed_checks(clients, problems, point.jobs, point.runtime_s + point.failure.down_s)
    # A pause in the I/O is what this test is to find.
    found = [*course.checks(), *(check for check in timed if check.name != "stalls")]
    window = measured.window
    found += checks.links(window.flapped, checks.unwatched(window))
    flows = outcome.of(point, clients)
    foreign, alone = conditions.foreign_load(window.first, window.last, flows)
    if all(check.passed for check in found):
        found.append(phases.add_up(course.seconds, sum(flow.ios for client in clients for flow in client.flows)))
        found += [conditions.sameness.check(), *alone, *demands.of_latency(point, clients)]
    if point.rate_iops and any(output.argv[0] == "fio" for output in measured.outputs):
        notes = [*notes, LIVE_FROM_ISSUE]
    times = course.times
    zero = times.get("stop", measured.window.first)
    result: Result = {
        "kind": KIND,
        **as_test(point),
        **measured.as_result([]),
        **flows,
        **foreign,
        **checks.verdict(found, notes),
        "use": measured.window.means(),
        "stopped": {"host": victims.minion, "osds": victims.names, "at": times.get("stop")},
        "events_s": {event: at - zero for event, at in times.items()},
        "clean_s": times["clean"] - times.get("out", times.get("start", zero)) if "clean" in times else None,
        "redundant_s": times["clean"] - zero if "clean" in times else None,
        "longest_pause_s": max((output.stalled_s for output in measured.outputs), default=None),
        "phases": phases.of(course.seconds, times),
        "timeline": phases.timeline(course.seconds, course.unclean, zero),
    }
    return {**result, "text": _text(result) if result["valid"] else None}


def _text(result: Result) -> str:
    rates = [f"{figures.count(phase['iops'])} {name}" for name, phase in result["phases"].items() if phase]
    assert result["failure"]
    since = "the rebuild's start" if result["failure"].get("rebuild") else "the start"
    if result["clean_s"] is None:
        ending = f"NOT clean within {time_text(result['failure']['max_recovery_s'])} of {since}"
    else:
        ending = f"clean {time_text(round(result['clean_s']))} after {since}"
    return f"IOPS {', '.join(rates).replace('recovery', 'in recovery')}; {ending}"
