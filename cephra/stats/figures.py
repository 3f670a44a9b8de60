"""Measurements as people read them: IOPS, throughput, latencies and block sizes as text."""

from __future__ import annotations

from cephra.english import counted
from cephra.model.figures import Flows, select_directions
from cephra.model.point import Point
from cephra.model.results import CephResult, ForeignLoad
from cephra.stats import rate
from cephra.stats.rate import format_count as format_count
from cephra.units import size_text

KIB = 2**10
MIB = 2**20
GIB = 2**30
SIZE_OPTIONS = ("range", "part_size")
"""The options of a workload whose value is a number of bytes."""


def format_throughput(bytes_per_s: float) -> str:
    """Format a throughput in binary units."""
    if bytes_per_s < MIB:
        return f"{bytes_per_s / KIB:.0f} KiB/s"
    if bytes_per_s < GIB:
        return f"{bytes_per_s / MIB:.1f} MiB/s"
    return f"{bytes_per_s / GIB:.2f} GiB/s"


def format_latency(seconds: float | None) -> str:
    """Format a latency in milliseconds, or `-` if it is unknown."""
    if seconds is None:
        return "-"
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def format_interval(mean: float, ci95: float | None) -> str:
    """Format a confidence interval as a share of its mean. Empty if there is none."""
    if ci95 is None or mean == 0:
        return ""
    return f"±{ci95 / mean:.1%}"


def format_value(key: str, figure: float) -> str:
    """Format IOPS, or the latency that has this key."""
    return format_count(figure) if key == "iops" else format_latency(figure)


def load(point: Point) -> str:
    """Describe a point's load, such as `4 clients at depth 32`."""
    held = f", each held to {point.rate_iops:,} {rate.find_operation_unit(point).name}" if point.rate_iops else ""
    return f"{counted(point.clients, 'client')} at depth {point.queue_depth}{held}"


def format_block_size(point: Point) -> str:
    """Format a point's block size: `mixed` for several, and `-` if it moves no data."""
    if "sizes" in point.options:
        return "mixed"
    return size_text(point.block_size) if point.block_size else "-"


def format_options(point: Point) -> str:
    """List the keys of a point's workload that only some tools take, as a site would write them."""
    return ", ".join(f"{key}: {_format_option(key, option)}" for key, option in point.options.items())


def _format_option(key: str, option: object) -> str:
    if isinstance(option, dict):
        return " / ".join(_format_entry(key, name, entry) for name, entry in option.items())
    if isinstance(option, list):
        return " / ".join(option)
    if key in SIZE_OPTIONS and isinstance(option, int):
        return size_text(option)
    return str(option)


def _format_entry(key: str, name: str, entry: object) -> str:
    """Format one entry of a map. Numbers are shares in percent; a program's own options are text."""
    label = size_text(int(name)) if key == "sizes" else name
    unit = "%" if isinstance(entry, int) else ""
    return f"{label} {entry}{unit}"


def describe_foreign_load(load: ForeignLoad) -> str:
    """Say what other clients did during a point."""
    busiest, *others = load.pools
    pools = f"pool {busiest} and {len(others)} more" if others else f"pool {busiest}"
    rates = f"{format_count(load.iops)} IOPS and {format_throughput(load.bytes_per_s)}"
    amount = f"{load.share:.1f} times" if load.share > 1 else f"{load.share:.0%} of"
    return f"other clients did {rates} in {pools}, {amount} this point's load"


def format_remarks(result: CephResult) -> str:
    """Give the remarks, each in brackets, that follow the figures of a point that has just ended."""
    texts = []
    if result.steady and result.steady.outcome == "steady":
        texts.append(f"steady after {result.measured_s:.0f} s")
    if result.share_of_limit:
        step = f"{result.role} with {load(result.point)}: " if result.role else ""
        texts.append(f"{step}{result.share_of_limit:.0%} of the limit")
    elif result.asked_iops and not result.kept_up:
        texts.append(f"did not keep up with {rate.find_operation_unit(result.point).format(result.asked_iops)}")
    if result.foreign_load and result.foreign_load.mattered:
        texts.append(describe_foreign_load(result.foreign_load))
    return "".join(f" ({text})" for text in texts)


def format_line(flows: Flows, point: Point | None = None) -> str:
    """Give the rate, throughput and mean latency of each direction on one line. A drive's test has no point."""
    unit = rate.find_operation_unit(point).name if point else rate.IOPS
    parts = []
    for direction, rates in select_directions(flows).items():
        texts = [f"{format_count(rates['iops'])} {unit}"]
        if point is None or point.block_size:
            texts.append(format_throughput(rates["bytes_per_s"]))
        texts.append(format_latency(rates["lat_mean_s"]))
        parts.append(f"{direction} {', '.join(texts)}")
    return "; ".join(parts)
