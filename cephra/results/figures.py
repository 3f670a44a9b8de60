"""Measurements as people read them."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.english import counted
from cephra.results.types import ForeignLoad, Result, Test
from cephra.tools.results import Flows, by_direction
from cephra.units import rate_text, size_text


def count(iops: float) -> str:
    return f"{iops:,.0f}" if iops >= 100 else f"{iops:.1f}"


def throughput(bytes_per_s: float) -> str:
    if bytes_per_s < 2**20:
        return f"{bytes_per_s / 2**10:.0f} KiB/s"
    return f"{bytes_per_s / 2**30:.2f} GiB/s" if bytes_per_s >= 2**30 else f"{bytes_per_s / 2**20:.1f} MiB/s"


def latency(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def interval(mean: float, ci95: float | None) -> str:
    return "" if ci95 is None or mean == 0 else f"±{ci95 / mean:.1%}"


def value(key: str, figure: float) -> str:
    """Of IOPS, or of the latency that has this key."""
    return count(figure) if key == "iops" else latency(figure)


def load(point: Test) -> str:
    held = f", each held to {point['rate_iops']:,} IOPS" if point.get("rate_iops") else ""
    return f"{counted(point['clients'], 'client')} at depth {point['queue_depth']}{held}"


def block(point: Test) -> str:
    if "sizes" in point.get("options", {}):
        return "mixed"
    return size_text(point["block_size"]) if point["block_size"] else "-"


def options(point: Test) -> str:
    """The keys of its workload that only some tools take, as a site would write them."""

    def shown(key: str, value: object) -> str:
        if isinstance(value, dict):
            pairs = ((size_text(int(name)) if key == "sizes" else name, each) for name, each in value.items())
            return " / ".join(f"{name} {each}" + "%" * (key != "fio") for name, each in pairs)
        if isinstance(value, list):
            return " / ".join(value)
        return size_text(value) if key in ("range", "part_size") and isinstance(value, int) else str(value)

    return ", ".join(f"{key}: {shown(key, value)}" for key, value in point.get("options", {}).items())


def labels(of_run: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in of_run.items())


def foreign_load(load: ForeignLoad) -> str:
    busiest, *others = load["pools"]
    pools = f"pool {busiest}" + (f" and {len(others)} more" if others else "")
    rates = f"{count(load['iops'])} IOPS and {throughput(load['bytes_per_s'])}"
    return f"other clients did {rates} in {pools}, {load['share']:.0%} of this point's load"


def remarks(result: Result) -> str:
    """What follows the figures of a point that has just ended."""
    found = []
    if result["steady"] and result["steady"]["outcome"] == "steady":
        found.append(f"steady after {result['measured_s']:.0f} s")
    if result.get("share_of_limit"):
        step = f"{result['role']} with {load(result)}: " if "role" in result else ""
        found.append(f"{step}{result['share_of_limit']:.0%} of the limit")
    elif result.get("kept_up") is False:
        found.append(f"did not keep up with {count(result['asked_iops'])} IOPS")
    if (foreign := result.get("foreign_load")) and foreign["mattered"]:
        found.append(foreign_load(foreign))
    return "".join(f" ({remark})" for remark in found)


def line(result: Flows) -> str:
    if isinstance(rate := result.get("bits_per_s"), int | float):
        return rate_text(rate)
    return "; ".join(
        f"{way} {count(flow['iops'])} IOPS, {throughput(flow['bytes_per_s'])}, {latency(flow['lat_mean_s'])}"
        for way, flow in by_direction(result).items()
    )


def goal(name: str, figure: float) -> str:
    """A figure of one of the tuner's goals."""
    if name == "throughput":
        return throughput(figure)
    return f"{count(figure)} IOPS" + {"iops_per_core": " a core", "iops_within_latency": " within the limit"}.get(
        name, ""
    )


def choice(values: Mapping[str, str]) -> str:
    """A configuration that the tuner tried."""
    return ", ".join(f"{name}={value}" for name, value in values.items()) or "the site's settings"
