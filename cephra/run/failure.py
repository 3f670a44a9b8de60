"""Measures a point through the failure and the return of OSDs. However it ends, they are started again."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.plan.points import Point
from cephra.ra.units import time_text
from cephra.run import checks, figures, load, measuring, outage, phases, restore
from cephra.run.conditions import Conditions, Unhealthy
from cephra.run.session import Session
from cephra.tools import fio
from cephra.tools.results import combine

KIND = "failure"
SPARE_S = outage.ANSWER_S


def measure(session: Session, conditions: Conditions, point: Point, iteration: int) -> list[str]:
    """Returns why it was given up. Raises unless the cluster is whole and clean at the end."""
    victims = outage.victims(session, point)
    conditions.await_health()
    try:
        _require_safe(session, victims)
    except CephraError as error:
        return [f"{point.name}: {error}"]
    lost = []
    try:
        (result,) = measuring.until_valid(
            session, point.name, lambda: [_attempt(session, conditions, point, iteration, victims)], Unhealthy
        )
        session.progress.line(f"{point.name}: {result['text']}")
    except Problems as error:
        lost = error.problems
    restore.start_osds(session.fleet, session.store)
    conditions.await_health()
    return lost


def _require_safe(session: Session, victims: outage.Victims) -> None:
    survey = session.survey
    session.fleet.call([survey.admin], "cephra_cluster.require_safe_to_stop", fsid=survey.fsid, names=victims.names)


def _attempt(
    session: Session, conditions: Conditions, point: Point, iteration: int, victims: outage.Victims
) -> tuple[dict[str, Any], dict[str, str]]:
    assert point.failure
    restore.start_osds(session.fleet, session.store)
    conditions.recheck()
    longest = point.runtime_s + point.failure.down_s + point.failure.max_recovery_s + point.failure.after_s + SPARE_S
    requests, before = conditions.establish(dataclasses.replace(point, runtime_s=longest))
    restore.expect_stopped(session.store, *victims)
    course = outage.Course(session, point, victims, conditions.lag_s)
    with session.fleet.serving(course):
        measured = load.run(
            session, point.name, requests, point.ramp_s + longest, point.ramp_s, course.doomed, None, course.enough
        )
    # If that fails now, the result is still worth keeping, and the caller tries again.
    with contextlib.suppress(CephraError):
        restore.start_osds(session.fleet, session.store)
    return {
        "iteration": iteration,
        **before,
        **_result(point, victims, course, measured, before["notes"]),
    }, measured.files()


def _result(
    point: Point, victims: outage.Victims, course: outage.Course, measured: load.Load, notes: list[str]
) -> dict[str, Any]:
    assert point.failure
    clients, problems = measured.clients(fio.parse)
    timed = measured.timed_checks(clients, problems, point.clients, point.runtime_s + point.failure.down_s)
    # A pause in the I/O is what this test is to find.
    found = [*course.checks(), *(check for check in timed if check.name != "stalls")]
    found += checks.links(measured.window.flapped)
    if all(check.passed for check in found):
        found.append(phases.add_up(course.seconds, sum(flow.ios for client in clients for flow in client.flows)))
    times = course.times
    zero = times.get("stop", measured.window.first)
    result = {
        "kind": KIND,
        **dataclasses.asdict(point),
        **measured.as_result([]),
        **combine(clients),
        **checks.verdict(found, notes),
        "use": measured.window.means(),
        "stopped": {"host": victims.minion, "osds": victims.names, "at": times.get("stop")},
        "events_s": {event: at - zero for event, at in times.items()},
        "clean_s": times["clean"] - times["start"] if {"clean", "start"} <= times.keys() else None,
        "longest_pause_s": max((output.stalled_s for output in measured.outputs), default=None),
        "phases": phases.of(course.seconds, times),
        "timeline": phases.timeline(course.seconds, course.unclean, zero),
    }
    return {**result, "text": _text(result) if result["valid"] else None}


def _text(result: dict[str, Any]) -> str:
    rates = [f"{figures.count(phase['iops'])} {name}" for name, phase in result["phases"].items() if phase]
    if result["clean_s"] is None:
        ending = f"NOT clean within {time_text(result['failure']['max_recovery_s'])} of the start"
    else:
        ending = f"clean {time_text(round(result['clean_s']))} after the start"
    return f"IOPS {', '.join(rates).replace('recovery', 'in recovery')}; {ending}"
