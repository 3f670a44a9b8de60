"""Searches for the most IOPS within a latency limit. Each step is a point like any other, with its checks."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from cephra import drivers
from cephra.plan.build import OVERHEAD_S
from cephra.plan.loads import budget
from cephra.plan.points import Point, figure_name
from cephra.results import figures
from cephra.results.folder import Search
from cephra.results.types import Result
from cephra.run.measure import measuring
from cephra.run.measure.early_stop import Task
from cephra.run.session import Session
from cephra.run.studies import bracket
from cephra.run.studies.bracket import Load, Trial
from cephra.run.studies.rate_bracket import RateBracket
from cephra.run.studies.study import Bench, Part, Study
from cephra.tools.results import both_ways

SEARCHING, REPEAT = "searching", "repeat"

Measure = Callable[[list[tuple[Point, int]], Mapping[str, object], float], list[str]]
"""Takes tasks, their labels and the estimate for the rest of the search, and says why any was given up."""


def _parts(session: Session, points: list[Point], todo: list[Task]) -> list[Part]:
    def run(point: Point, bench: Bench) -> list[str]:
        return search(session, point, bench.measure)

    return [Part(point.estimate_s(_iterations(session), OVERHEAD_S), partial(run, point)) for point in points]


STUDY = Study(lambda point: point.latency_limit is not None, _parts)


def search(session: Session, point: Point, measure: Measure) -> list[str]:
    """Goes on from the steps that the run has. Returns why a step was given up, which ends the search."""
    assert point.latency_limit
    finder = _finder(point)
    while True:
        done = _done(session, point)
        steps = [each for each in done if each["role"] != REPEAT]
        what, load = finder.step(list(map(_trial, steps)))
        if what not in (bracket.PROBE, bracket.CONFIRMATION):
            break
        _keep(session, _summary(point, SEARCHING, done))
        step = _at(point, load, f"{point.name} step {len(steps) + 1}")
        rest_s = max(finder.probes - len(steps), 0) * step.seconds * (what == bracket.PROBE)
        if lost := measure([(step, 1)], {"search": point.name, "role": what}, rest_s):
            return lost
    numbers = set(range(2, _iterations(session) + 1)) - {each["iteration"] for each in done}
    lost = []
    if load and numbers:
        _keep(session, _summary(point, what, done))
        answer = _at(point, load, steps[-1]["name"])
        lost = measure([(answer, number) for number in sorted(numbers)], {"search": point.name, "role": REPEAT}, 0)
    _keep(session, summary := _summary(point, what, _done(session, point)))
    session.progress.line(f"{point.name}: {summary['text']}", "" if load else "yellow")
    session.warnings += [] if load else [f"{point.name}: {summary['text']}"]
    return lost


def _finder(point: Point) -> bracket.Bracket:
    assert point.latency_limit
    driver = drivers.named(point.tool)
    can_hold_rate = driver.has_rate and not driver.validate(dataclasses.replace(point, rate_iops=1))
    kind = RateBracket if can_hold_rate else bracket.Bracket
    return kind(point.queue_depth, point.jobs, point.latency_limit.probes)


def _iterations(session: Session) -> int:
    benchmark = session.plan.settings.benchmark
    return 1 if budget.binds(session.plan.points, benchmark, OVERHEAD_S) else benchmark.iterations


def _done(session: Session, point: Point) -> list[Result]:
    return [each for each in measuring.finished(session, "ceph").values() if each.get("search") == point.name]


def _at(point: Point, load: Load | None, name: str) -> Point:
    assert load
    rate = None if load.rate == math.inf else int(load.rate)
    return dataclasses.replace(point, name=name, queue_depth=load.depth, rate_iops=rate)


def _trial(result: Result) -> Trial:
    load = Load(result["queue_depth"], result["rate_iops"] or math.inf)
    return Trial(load, both_ways(result)["iops"], result["share_of_limit"], result["role"])


def _keep(session: Session, summary: Search) -> None:
    assert session.recorder
    known = {each["name"]: each for each in session.recorder.noted("searches")}
    session.recorder.update(searches=list({**known, summary["name"]: summary}.values()))


def _summary(point: Point, status: str, done: Sequence[Result]) -> Search:
    assert point.latency_limit
    answered = status in (bracket.FOUND, bracket.UNREACHED)
    runs = [each for each in done if answered and each["name"] == done[-1]["name"]]
    iops = sum(both_ways(each)["iops"] for each in runs) / len(runs) if runs else None
    likely = None
    if status == bracket.FOUND:
        likely = bracket.interval(_finder(point).comparable(list(map(_trial, done))))
    sure = (
        " With their noise, the steps put the limit between {} and {} IOPS.".format(*map(figures.count, likely))
        if likely
        else ""
    )
    return {
        "name": point.name,
        "workload": point.workload,
        "limit": point.latency_limit.latencies,
        "status": status,
        "answer": runs[0]["name"] if runs else None,
        "iops": iops,
        "iops_between": list(likely) if likely else None,
        "text": _answer(status, runs, iops, done) + sure if iops else _no_answer(status, done),
    }


def _waits(result: Result) -> str:
    return ", ".join(f"{figure_name(key)} {figures.latency(value)}" for key, value in result["latencies"].items())


def _answer(status: str, runs: Sequence[Result], iops: float, done: Sequence[Result]) -> str:
    text = f"{figures.count(iops)} IOPS from {figures.load(runs[0])}, confirmed with {_waits(runs[0])}"
    if len(runs) > 1:
        text += f"; {sum(each['share_of_limit'] <= 1 for each in runs)} of its {len(runs)} iterations met the limit"
    if thin := [figure_name(key) for key in runs[0]["latencies"] if key in runs[0]["too_short_for"]]:
        text += f"; it had too few I/Os for a sound {', '.join(thin)}"
    if any(each.get("latency_from") != "due" for each in runs):
        text += "; its latency counts from when an I/O was issued, so a stall may not show"
    if status == bracket.UNREACHED:
        return f"The limit was never reached: {text}. Raise queue_depth or clients."
    heavier = (each for each in done if _trial(each).load > _trial(runs[0]).load and each["share_of_limit"] > 1)
    over = min(heavier, key=_trial, default=None)
    return f"{text}." + (f" The next load, {figures.load(over)}, had {_waits(over)}." if over else "")


def _no_answer(status: str, done: Sequence[Result]) -> str:
    if status == SEARCHING:
        return "The search has not ended."
    tried = [each for each in done if each["role"] == bracket.CONFIRMATION] or done
    lightest = min(tried, key=lambda each: (_trial(each).load, each["share_of_limit"]))
    found = f"{figures.count(both_ways(lightest)['iops'])} IOPS from {figures.load(lightest)}, had {_waits(lightest)}"
    if status == bracket.UNMET:
        return f"No load meets the limit. The lightest, {found}."
    return f"No answer: each load that met the limit missed it when run again. The lightest of them, {found}."
