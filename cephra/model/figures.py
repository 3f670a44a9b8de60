"""The figures of a load: its rates and latencies, for reads and writes apart."""

from __future__ import annotations

from typing import Final, Literal, TypedDict, get_args

Direction = Literal["read", "write"]
Percentile = Literal["lat_p50_s", "lat_p95_s", "lat_p99_s", "lat_p999_s", "lat_p9999_s"]
Latency = Literal["lat_mean_s", Percentile]
FigureKey = Literal["iops", "bytes_per_s", Latency]
Compared = Literal["iops", "lat_mean_s", "lat_p99_s", "lat_p9999_s"]
"""The figures by which runs and variants are compared."""

DIRECTIONS: Final = ("read", "write")
PERCENTILE_KEYS: tuple[Percentile, ...] = get_args(Percentile)
LATENCIES: tuple[Latency, ...] = get_args(Latency)
FIGURES: tuple[FigureKey, ...] = get_args(FigureKey)


class Rates(TypedDict, total=False):
    """The figures of reads, or of writes. A latency is null where the tool gives none.

    This is a map, because thresholds, comparisons and tables choose a figure by its key.
    """

    ios: int
    iops: float
    bytes_per_s: float
    lat_mean_s: float | None
    lat_p50_s: float | None
    lat_p95_s: float | None
    lat_p99_s: float | None
    lat_p999_s: float | None
    lat_p9999_s: float | None
    histogram: dict[str, int]
    """Only in live figures: how many I/Os took each latency, in nanoseconds."""
    lat_bins: str
    """In a point's result: its histogram, as `tools.results.pack_histogram` writes it. Older runs have none."""


class Flows(TypedDict, total=False):
    """The figures of a load's reads and of its writes."""

    read: Rates | None
    write: Rates | None


class Spread(TypedDict):
    """One figure over several iterations."""

    overall: float
    """The figure to give. For a percentile it is that of all iterations' I/Os, and otherwise the mean."""
    mean: float
    min: float
    max: float
    stdev: float | None
    ci95: float | None
    """Half the width of the mean's 95% confidence interval."""


def select_directions(figures: Flows) -> dict[Direction, Rates]:
    """Give the reads and the writes, and leave out a direction that has no figures."""
    both: dict[Direction, Rates | None] = {"read": figures.get("read"), "write": figures.get("write")}
    return {direction: rates for direction, rates in both.items() if rates}


def name_figure(key: str) -> str:
    """Give the short name of a latency, such as `p99.9` for `lat_p999_s`."""
    name = key.removeprefix("lat_").removesuffix("_s")
    return f"p99.{name[3:]}" if name.startswith("p999") else name
