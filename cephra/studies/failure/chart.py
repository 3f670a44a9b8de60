"""The chart of a failure test: its rate, its tail latency and the unclean placement groups, second by second."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence

from cephra.blocks import Axis, Band, Chart, Guide, Panel, Series, Style
from cephra.model.results import FailureResult
from cephra.stats.block_size import is_large

MOST_MARKS = 900
"""In a longer timeline, each mark stands for several seconds and shows their worst latency."""
MIB = 2**20
MS_PER_S = 1000
LINE = Style(0, "none", "solid")
RECOVERY_COLOUR = 1
HEIGHT = 1.55


def draw_timeline(result: FailureResult, caption: str) -> Chart:
    """Draw three panels over one axis of time, with the degraded and the recovering phase shaded."""
    timeline = result.timeline
    events = result.events_s
    stride = math.ceil(len(timeline.at_s) / MOST_MARKS)
    times = timeline.at_s[::stride]

    if "out" in events:
        order_name = "OSDs marked out"
        order_s = recovery_start_s = events["out"]
    else:
        order_name = "OSDs told to start"
        order_s = events["start"]
        recovery_start_s = events["up"]
    background = (
        Band(0, recovery_start_s, "bad"),
        Band(recovery_start_s, events.get("clean", times[-1]), RECOVERY_COLOUR),
        Guide("x", order_s, stroke="dotted"),
    )
    legend = (
        ("degraded", Style("bad", "none", is_translucent=True)),
        ("recovery", Style(RECOVERY_COLOUR, "none", is_translucent=True)),
        (order_name, Style("grey", "none", "dotted")),
    )

    rates = _merge_seconds(timeline.iops, stride, statistics.fmean)
    rate_title = "IOPS"
    if is_large(result.point):
        rates = [iops * result.point.block_size / MIB for iops in rates]
        rate_title = "MiB/s"
    tails_ms = [MS_PER_S * seconds for seconds in _merge_seconds(timeline.lat_p99_s, stride, max)]
    unclean = _merge_seconds(timeline.unclean_pgs, stride, max)

    limits = times[0], times[-1]
    time_axis = Axis(limits=limits)
    panels = [
        Panel(rate_title, [*background, Series(times, rates, LINE)], time_axis, Axis(scale="from zero"), HEIGHT),
        Panel("99th percentile, ms", [*background, Series(times, tails_ms, LINE)], time_axis, height=HEIGHT),
        Panel(
            "Placement groups not clean",
            [*background, Series(times, unclean, LINE)],
            Axis("seconds since the stop", limits=limits),
            Axis(scale="from zero", is_integer=True),
            height=HEIGHT / 2,
        ),
    ]
    return Chart(result.id, caption, panels, legend, columns=1)


def _merge_seconds(values: Sequence[float | None], stride: int, merge: Callable[[list[float]], float]) -> list[float]:
    """Merge each `stride` seconds into one value, which is NaN where none of them has one."""
    merged = []
    for start in range(0, len(values), stride):
        known = [value for value in values[start : start + stride] if value is not None]
        merged.append(merge(known) if known else math.nan)
    return merged
