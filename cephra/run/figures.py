"""Measurements as people read them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.ra.units import rate_text
from cephra.tools.results import DIRECTIONS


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


def line(result: Mapping[str, Any]) -> str:
    if result.get("bits_per_s") is not None:
        return rate_text(result["bits_per_s"])
    return "; ".join(
        f"{way} {count(flow['iops'])} IOPS, {throughput(flow['bytes_per_s'])}, {latency(flow['lat_mean_s'])}"
        for way in DIRECTIONS
        if (flow := result.get(way))
    )
