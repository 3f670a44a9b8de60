"""The figures that are compared between runs, what keeps one from being compared, and the form of a change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from cephra import drivers
from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.figures import Compared
from cephra.model.results import PointResult
from cephra.stats import iterations, no_io
from cephra.stats.compared import get_figure
from cephra.stats.noise import LEAST_ASSUMED_DRIFT

SMALLEST_EFFECT = 0.03
"""By default, a change of less than this share does not count."""
LARGEST_EFFECT = 10
COMPARED: tuple[Compared, ...] = ("iops", "lat_mean_s", "lat_p99_s")
ASSUMED_NOISE = 0.05
ASSUMED_TAIL_NOISE = 0.1
"""The standard deviations of an iteration, where no run shows them."""
LARGEST_SHOWN_BOUND = 10
"""An interval's upper end is left out from this change on, which is +1,000%."""
MIXED_ORIGINS = "latency counts from when an I/O was due in some results, and from when it was issued in others"

Tests = dict[iterations.Identity, list[PointResult]]
"""The iterations of each test of one run."""


class NoiseUsed(TypedDict):
    """The noise by which a change was judged. Both figures are relative standard deviations."""

    within_run: float
    """Of one iteration."""
    source: str
    """What showed that: `iterations`, `seconds`, `search`, `runs` (those of the baseline alone) or `assumed`."""
    drift: float
    is_drift_assumed: bool
    baseline_runs: int


class Judged(TypedDict):
    """The change in one figure of one point, from the first run to `run`."""

    run: str
    point: str
    figure: Compared
    before: float
    after: float
    change: float
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    verdict: str
    noise: NoiseUsed | None
    """None if an iteration did no I/O."""


class Incomparable(TypedDict):
    """A figure of a point that both runs measured, and that still cannot be compared."""

    run: str
    point: str
    figure: Compared
    reason: str


def require_effect(smallest_effect: float) -> None:
    """Refuse a value of --min-effect, given as a fraction, that no change could be compared with."""
    if not 0 <= smallest_effect <= LARGEST_EFFECT:
        raise CephraError(f"--min-effect: should be a number from 0 to {100 * LARGEST_EFFECT:,}")


def identify_test(result: PointResult) -> iterations.Identity:
    """Give a value that is the same for the results of one test in any run."""
    return iterations.make_test_key(result.point, result.search)


def group_by_test(results: Sequence[PointResult]) -> Tests:
    """Group the iterations of each test: the valid ones, and those that did no I/O."""
    marked = [no_io.mark(result) for result in results]
    return iterations.group_by((result for result in marked if result.valid or result.no_io), identify_test)


def list_values(results: Sequence[PointResult], figure: Compared) -> list[float]:
    """List the figure of each iteration that has it."""
    values = [get_figure(result, figure) for result in results]
    return [value for value in values if value is not None]


def is_given(tool: str, figure: Compared) -> bool:
    """Tell whether a tool is known to give this figure."""
    if figure in ("iops", "lat_mean_s"):
        return True
    driver = drivers.DRIVERS.get(tool)
    return driver is not None and driver.has_percentiles


def get_latency_origin(result: PointResult) -> str:
    """Tell from when a result's latencies count: `due` or `issue`. Older results show it only by their parts."""
    if result.latency_from:
        return result.latency_from
    return "due" if any(part.endswith("_once_issued") for part in result.parts) else "issue"


def depends_on_latency(figure: Compared, search: str | None) -> bool:
    """Tell whether a figure depends on how latency is counted. The IOPS that a search finds do too."""
    return figure != "iops" or bool(search)


def find_obstacle(before: Sequence[PointResult], after: Sequence[PointResult], figure: Compared) -> str | None:
    """Say why a figure of one test cannot be compared between two runs. None if it can, or if the tool gives none."""
    if not list_values([*before, *after], figure) and not is_given(before[0].point.tool, figure):
        return None
    empty_before = no_io.select_marked(before)
    if empty_before:
        return f"in the earlier run, {no_io.describe(empty_before[0])}"
    if figure == "iops" and any(map(no_io.is_zero, after)):
        return None
    empty_after = no_io.select_marked(after)
    if empty_after:
        return no_io.describe(empty_after[0])
    for which, results in (("the earlier run", before), ("this run", after)):
        if len(list_values(results, figure)) < len(results):
            return f"{which} lacks this figure"
    if figure != "iops" and _collect_directions(before) != _collect_directions(after):
        return "one of the runs has no figures for its reads or its writes"
    origins = {get_latency_origin(result) for result in (*before, *after)}
    if depends_on_latency(figure, before[0].search) and len(origins) > 1:
        return MIXED_ORIGINS
    return None


def _collect_directions(results: Sequence[PointResult]) -> set[str]:
    return {direction for result in results for direction in result.directions}


def name_direction(figure: Compared, has_risen: bool) -> str:
    """Call a change `better` or `worse`. More IOPS are better, and so is less latency."""
    return "better" if has_risen == (figure == "iops") else "worse"


def get_assumed_noise(figure: Compared) -> float:
    """Give the standard deviation of an iteration that is assumed where no run shows it."""
    return ASSUMED_NOISE if figure in ("iops", "lat_mean_s") else ASSUMED_TAIL_NOISE


def describe_interval(change: Judged) -> str:
    """Write a change's confidence interval in brackets. The text is empty if it has none."""
    if change["low"] is None or change["high"] is None:
        return ""
    return format_interval(change["low"], change["high"])


def format_interval(low: float, high: float) -> str:
    """Write an interval of relative changes like `(-12.0% to -8.0%)`."""
    if high >= LARGEST_SHOWN_BOUND:
        return f"(from {low:+.1%})"
    return f"({low:+.1%} to {high:+.1%})"


def describe_assumptions(changes: Sequence[Judged]) -> list[str]:
    """Say what was assumed of the noise and the drift by which these changes were judged. It may be nothing."""
    noises = [(change["figure"], change["noise"]) for change in changes if change["noise"]]
    sentences = []
    without_noise = sum(noise["source"] == "assumed" for _, noise in noises)
    if without_noise:
        sentences.append(
            f"Neither iterations nor seconds show the noise of {counted(without_noise, 'figure')}, so it is assumed to "
            f"be {ASSUMED_NOISE:.0%}, and {ASSUMED_TAIL_NOISE:.0%} for a tail. Set benchmark.iterations to 2 or more."
        )
    drifts = [noise["drift"] for figure, noise in noises if figure == "iops" and noise["is_drift_assumed"]]
    if drifts:
        amount = " to ".join(dict.fromkeys(f"{drift:.1%}" for drift in (min(drifts), max(drifts))))
        sentences.append(
            "Fewer than five baseline runs cannot show how runs drift. They are assumed to differ as much as "
            f"iterations do, and by {LEAST_ASSUMED_DRIFT:.0%} at least: here by {amount} in their rates."
        )
    return sentences
