"""The chart of a failure test: its rate, its tail, its pauses and the unclean placement groups, second by second."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Mapping, Sequence

from cephra.blocks import Axis, Band, Chart, Guide, Panel, Series, Style
from cephra.model.results import FailureResult, Turn
from cephra.stats import rate

MOST_MARKS = 900
"""In a longer timeline, each mark stands for several seconds and shows their worst latency."""
MS_PER_S = 1000
LINE = Style(0, "none", "solid")
RECOVERY_COLOUR = 1
HEIGHT = 1.55
LETTERS_ACROSS = 60
"""How many letters fit across the chart on a narrow page."""


def draw_timeline(result: FailureResult, caption: str) -> Chart:
    """Draw panels over one axis of time, with the degraded and the recovering phases shaded."""
    timeline = result.timeline
    stride = math.ceil(len(timeline.at_s) / MOST_MARKS)
    times = timeline.at_s[::stride]

    legend = [
        ("degraded", Style("bad", "none", is_translucent=True)),
        ("recovery", Style(RECOVERY_COLOUR, "none", is_translucent=True)),
    ]
    if result.rolling:
        background = _shade_turns(result.rolling.turns)
    else:
        background = _shade_outage(result.events_s, times[-1])
        order_name = "OSDs marked out" if "out" in result.events_s else "OSDs told to start"
        legend.append((order_name, Style("grey", "none", "dotted")))

    unit = rate.find_rate_unit(result.point)
    rates = [unit.convert(iops) for iops in _merge_seconds(timeline.iops, stride, statistics.fmean)]
    tails_ms = [MS_PER_S * seconds for seconds in _merge_seconds(timeline.lat_p99_s, stride, max)]
    waits_ms = [MS_PER_S * seconds for seconds in _merge_seconds(timeline.longest_wait_s, stride, max)]
    unclean = _merge_seconds(timeline.unclean_pgs, stride, max)

    limits = times[0], times[-1]
    time_axis = Axis(limits=limits)
    panels = [
        Panel(unit.name, [*background, Series(times, rates, LINE)], time_axis, Axis(scale="from zero"), HEIGHT),
        Panel("99th percentile, ms", [*background, Series(times, tails_ms, LINE)], time_axis, height=HEIGHT),
    ]
    if any(timeline.longest_wait_s):
        waits = [*background, Series(times, waits_ms, LINE)]
        panels.append(Panel("Longest pause, ms", waits, time_axis, height=HEIGHT))
    hosts = _name_hosts(result.rolling.turns, limits) if result.rolling else []
    panels.append(
        Panel(
            "Placement groups not clean",
            [*background, *hosts, Series(times, unclean, LINE)],
            Axis("seconds since the first stop" if result.rolling else "seconds since the stop", limits=limits),
            Axis(scale="from zero", is_integer=True),
            height=HEIGHT / 2,
        )
    )
    return Chart(result.id, caption, panels, legend, columns=1)


def _shade_outage(events_s: Mapping[str, float], end_s: float) -> list[Band | Guide]:
    if "out" in events_s:
        order_s = recovery_start_s = events_s["out"]
    else:
        order_s = events_s["start"]
        recovery_start_s = events_s["up"]
    return [
        Band(0, recovery_start_s, "bad"),
        Band(recovery_start_s, events_s.get("clean", end_s), RECOVERY_COLOUR),
        Guide("x", order_s, stroke="dotted"),
    ]


def _shade_turns(turns: Sequence[Turn]) -> list[Band | Guide]:
    bands: list[Band | Guide] = []
    for turn in turns:
        bands.append(Band(turn.events_s["stop"], turn.events_s["up"], "bad"))
        bands.append(Band(turn.events_s["up"], turn.events_s["end"], RECOVERY_COLOUR))
    return bands


def _name_hosts(turns: Sequence[Turn], limits: tuple[float, float]) -> list[Guide]:
    """Name each host at its stop, unless the name before it reaches that far."""
    letter_s = (limits[1] - limits[0]) / LETTERS_ACROSS
    guides = []
    free_from_s = -math.inf
    for turn in turns:
        stop_s = turn.events_s["stop"]
        if stop_s >= free_from_s:
            guides.append(Guide("x", stop_s, stroke="dotted", label=turn.host))
            free_from_s = stop_s + (len(turn.host) + 1) * letter_s
    return guides


def _merge_seconds(values: Sequence[float | None], stride: int, merge: Callable[[list[float]], float]) -> list[float]:
    """Merge each `stride` seconds into one value, which is NaN where none of them has one."""
    merged = []
    for start in range(0, len(values), stride):
        known = [value for value in values[start : start + stride] if value is not None]
        merged.append(merge(known) if known else math.nan)
    return merged
