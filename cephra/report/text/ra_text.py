"""A reference architecture as its paper's tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from cephra.english import counted
from cephra.masking import masked_value
from cephra.plan.build import Plan
from cephra.plan.points import figure_name
from cephra.ra.schema import Settings
from cephra.ra.sections.method import Published
from cephra.report.sections import published
from cephra.report.text import layout, plan_text
from cephra.results import figures
from cephra.units import rate_text, size_text, time_text


def lines(plan: Plan) -> list[str]:
    ra, about = plan.settings, plan.settings.about
    text = [f"{plan.ra}: {about.title}", *filter(None, (about.source, about.software))]
    options = [
        [who, name, masked_value(name, value)] for who, own in ra.ceph.config.items() for name, value in own.items()
    ]
    drives, iterations = ra.baseline.drives, ra.benchmark.iterations
    tests = [{"test": name, **test.model_dump()} for name, test in drives.tests.items()]
    pools = [[name, pool.protection_text(), f"{pool.pg_num or 0:,}"] for name, pool in plan.pools.items()]
    for heading, table in (
        ("Hardware", _settings(ra, "hardware")),
        ("OSD layout", _settings(ra, "layout")),
        ("Pools", layout.tabulate(("pool", "protection", "PGs"), pools, left=2)),
        ("System tuning", _settings(ra, "os")),
        ("Ceph options", layout.tabulate(("for", "option", "value"), options, left=3)),
        (f"Drive tests, {time_text(drives.runtime)} each", _rows(tests, left=2)),
        (f"Workloads, with {counted(iterations, 'iteration')} of each point", plan_text.workloads(plan)),
        *((f"Published: {name}", _published(rows)) for name, rows in ra.published.items()),
    ):
        text += ["", heading, *layout.lines(table)] if table else []
    return text + plan_text.remarks(ra)


def _settings(ra: Settings, key: str) -> layout.Table:
    def flat(data: Mapping[str, object], prefix: str) -> Iterator[list[str]]:
        for name, value in data.items():
            yield from (
                flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [[prefix + name, _value(name, value)]]
            )

    return layout.tabulate(
        ("setting", "value"), flat(getattr(ra, key).model_dump(exclude_unset=True, exclude_none=True), ""), left=2
    )


def _published(rows: Sequence[Published]) -> layout.Table:
    return _rows([{key: "" if value is None else value for key, value in row} for row in rows], left=0)


def _rows(rows: Sequence[Mapping[str, object]], left: int) -> layout.Table:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return layout.tabulate(
        list(map(_heading, keys)), ([_value(key, row.get(key, "")) for key in keys] for row in rows), left
    )


def _heading(key: str) -> str:
    way, is_latency, figure = key.partition("lat_")
    names = {"iops": "IOPS", "bytes_per_s": "throughput", "bits_per_s": "rate", "cpu_percent": "CPU"}
    return (way + figure_name(figure) if is_latency else names.get(key, key)).replace("_", " ")


def _value(key: str, value: object) -> str:
    if isinstance(value, list):
        return ", ".join(_value(key, each) for each in value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if key.endswith("bytes_per_s"):
        return published.headline({"bytes_per_s": value}).removeprefix("up to ")
    if key.endswith("size") or key in ("memory", "endurance", "tcmalloc_cache"):
        return size_text(value) if value < 10**15 else f"{value / 10**15:g} PB"
    if key in ("link", "speed", "bits_per_s"):
        return rate_text(value)
    if "lat_" in key:
        return figures.latency(value)
    return f"{value:g}%" if key.endswith("percent") else f"{value:,.10g}"
