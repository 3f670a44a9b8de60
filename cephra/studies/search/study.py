"""The study that searches for the most IOPS within a latency limit. Each step is a point with all the usual checks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec

from cephra import drivers
from cephra.blocks import Block
from cephra.errors import CephraError
from cephra.model.figures import LATENCIES, name_figure
from cephra.model.point import VERDICT_S, Point
from cephra.model.results import CephResult, Labels
from cephra.studies.bench import Bench, OpenRun, RunResults, StoredResults
from cephra.studies.search import bracket, section
from cephra.studies.search.bracket import Bracket, Load
from cephra.studies.search.limit import SETTING, PlannedLimit, format_limit, read_limit, with_limit
from cephra.studies.search.rate_bracket import RateBracket
from cephra.studies.search.result import SEARCHES, SEARCHING, Search, summarise
from cephra.studies.search.steps import list_deciding_trials, measure_repeats, select_steps
from cephra.studies.study import OVERHEAD_S, Part, Study, Workload, read_setting


class LatencySearch(Study):
    """Measures a workload that has a `latency_limit`."""

    setting = SETTING
    planned_kind = PlannedLimit
    result_key = SEARCHES
    measures_as_planned = False

    def validate(self, workload: Workload) -> None:
        if workload.rate_iops:
            raise ValueError("`latency_limit` searches for the rate; remove `rate_iops`")
        driver = drivers.get_driver(workload.tool)
        if read_setting(SETTING, workload).needs_percentiles and not driver.has_percentiles:
            others = " or ".join(name for name, other in drivers.DRIVERS.items() if other.has_percentiles)
            raise ValueError(f"{driver.title} gives no percentiles; limit the `mean`, or use tool {others}")

    def queue_depths(self, depths: Sequence[int]) -> list[int]:
        return [max(depths)]

    def plan_points(self, workload: Workload, point: Point, label: str) -> list[Point]:
        asked = read_setting(SETTING, workload)
        renamed = replace(point, name=f"{label} {format_limit(asked.latencies)}", until_steady=None)
        return [with_limit(renamed, PlannedLimit(asked.latencies, asked.probes))]

    def estimate_s(self, point: Point, iterations: int) -> float:
        # Each step waits for its verdict before the next one is chosen.
        return (read_limit(point).probes + iterations) * (point.seconds + OVERHEAD_S + VERDICT_S)

    def describe(self, point: Point) -> list[str]:
        limit = read_limit(point)
        aim = f"the most IOPS with {format_limit(limit.latencies)}"
        return [f"searches up to depth {point.queue_depth} for {aim}, in {limit.probes} probes at most"]

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        return [Part(self.estimate_s(point, iterations), partial(run_search, point, iterations)) for point in points]

    def add_figures(self, result: CephResult) -> CephResult:
        """Add each limited latency, which is that of the slower direction, and the greatest share of a limit."""
        if not result.directions:
            return result
        limits = read_limit(result.point).latencies
        latencies: dict[str, float] = {}
        for key in LATENCIES:
            if key in limits:
                latencies[key] = max(_require_latency(rates.get(key), key) for rates in result.directions.values())
        share_of_limit = max(latencies[key] / limit for key, limit in limits.items())
        return replace(result, latencies=latencies, share_of_limit=share_of_limit)

    def list_answers(self, run: StoredResults) -> list[str]:
        return [entry.answer for entry in SEARCHES.read(run) or [] if entry.answer]

    def json_view(self, run: RunResults) -> dict[str, object]:
        searches = SEARCHES.read(run) or []
        stored = msgspec.convert(run.study_results.get(SEARCHES.name) or [], list[dict[str, object]])
        with_steps = [
            {**entry, "steps": select_steps(run, search.name)} for entry, search in zip(stored, searches, strict=True)
        ]
        return {SEARCHES.name: with_steps}

    def chapters(self, run: RunResults) -> list[Block]:
        return section.show_searches(run)

    def alerts(self, run: RunResults) -> list[str]:
        searches = SEARCHES.read(run) or []
        not_found = [f"{entry.name}: {entry.text}" for entry in searches if entry.status != bracket.FOUND]
        return not_found + _list_refuted_answers(run)

    def list_unjudged(self, run: RunResults) -> list[str]:
        unanswered = [f"{entry.name}: {entry.text}" for entry in SEARCHES.read(run) or [] if not entry.answer]
        return unanswered + _list_refuted_answers(run)


def run_search(point: Point, iterations: int, bench: Bench) -> list[str]:
    """Go on from the steps that the run has. Returns why a step was given up, which ends the search."""
    finder = _make_bracket(point)
    lost: list[str] = []
    repeated = None
    while True:
        steps = _list_steps(bench, point)
        trials = list_deciding_trials(steps)
        what, load = finder.next_step(trials)
        is_searching = what in (bracket.PROBE, bracket.CONFIRMATION)
        summary = summarise(point, SEARCHING if is_searching else what, steps)
        _keep(bench, summary)
        if load is None or lost:
            break
        if is_searching:
            step = _with_load(point, load, f"{point.name} step {len(trials) + 1}")
            probes_left = max(finder.probes - len(trials), 0) if what == bracket.PROBE else 0
            lost = bench.measure([(step, 1)], Labels(search=point.name, role=what), probes_left * step.seconds)
            continue

        # If the repeats miss the limit, the search goes on below this load.
        answer = _with_load(point, load, steps[-1].name)
        measured = {step.iteration for step in steps if step.name == answer.name}
        repeats = [(answer, number) for number in range(2, iterations + 1) if number not in measured]
        if not repeats or repeated == answer:
            break
        repeated = answer
        lost = bench.measure(repeats, Labels(search=point.name, role=bracket.REPEAT))

    line = f"{point.name}: {summary.text}"
    if summary.answer:
        bench.say(line)
    elif not is_searching:
        bench.say(line, "yellow")
        bench.warn(line)
    return lost


def _list_refuted_answers(run: RunResults) -> list[str]:
    """Name each answer whose repeats missed the limit. Only an earlier release let such an answer stand."""
    return [
        f"{search.name}: its answer missed the limit when it was repeated, so it does not stand"
        for search in SEARCHES.read(run) or []
        if search.answer and measure_repeats(select_steps(run, search.name), search.answer) > 1
    ]


def _require_latency(seconds: float | None, key: str) -> float:
    """Refuse a missing latency, which must not pass for one within the limit."""
    if seconds is None:
        raise CephraError(f"the load tool gave no {name_figure(key)} latency to hold against the limit")
    return seconds


def _make_bracket(point: Point) -> Bracket:
    """Search among rates if the tool can hold this point to one, and otherwise among queue depths."""
    driver = drivers.get_driver(point.tool)
    probes = read_limit(point).probes
    if driver.has_rate and not driver.validate(replace(point, rate_iops=1)):
        return RateBracket(point.queue_depth, point.jobs, probes)
    return Bracket(point.queue_depth, point.jobs, probes)


def _list_steps(bench: Bench, point: Point) -> list[CephResult]:
    return [result for result in bench.results() if result.search == point.name]


def _with_load(point: Point, load: Load, name: str) -> Point:
    rate_iops = None if load.rate == math.inf else int(load.rate)
    return replace(point, name=name, queue_depth=load.depth, rate_iops=rate_iops)


def _keep(bench: Bench, summary: Search) -> None:
    """Store a search in the place that it has among the run's searches, or else last."""
    by_name = {entry.name: entry for entry in SEARCHES.read(bench) or []}
    by_name[summary.name] = summary
    SEARCHES.keep(bench, list(by_name.values()))
