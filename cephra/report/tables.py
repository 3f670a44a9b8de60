"""The report's tables, as text in rows. The page and the Markdown both show these."""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from typing import Any

from cephra.plan.published import iops as paper_iops
from cephra.plan.published import iops_in
from cephra.ra.units import rate_text, size_text
from cephra.report import published, run_text
from cephra.report.analysis import Analysis, Workload
from cephra.report.curves import LARGE_BLOCK, LATENCIES, Spot
from cephra.report.layout import Table as Table
from cephra.report.layout import tabulate
from cephra.run import figures
from cephra.tools.results import DIRECTIONS

Result = Mapping[str, Any]


table = tabulate


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def verdict(analysis: Analysis) -> Table:
    rows = []
    for line in analysis.headlines:
        shares = [percent(share) for share in analysis.shares(line)] or [""] * 3
        rows.append(
            [
                line.label,
                line.limit.in_short,
                line.ours.rate(),
                _interval(line.ours),
                line.paper.rate() if line.paper else "",
                *shares,
            ]
        )
    header = (
        "workload",
        "limited by",
        "this run, at best",
        "95% CI",
        "paper, at best",
        "share",
        "per OSD host",
        "per drive",
    )
    return table(header, rows, left=2)


def per_part(analysis: Analysis) -> Table:
    rigs = analysis.rig, analysis.paper_rig
    rows = [
        [
            line.label,
            line.ours.load,
            line.paper.load if line.paper else "",
            *(
                spot.rate(len(rig.osd_hosts)) if spot else ""
                for spot, rig in zip((line.ours, line.paper), rigs, strict=True)
            ),
            *(spot.rate(rig.drives) if spot else "" for spot, rig in zip((line.ours, line.paper), rigs, strict=True)),
        ]
        for line in analysis.headlines
    ]
    return table(("workload", "best at", "paper's at", "an OSD host", "paper", "a drive", "paper"), rows, left=3)


def acceptance(analysis: Analysis) -> Table:
    rows = [["met" if each["met"] else "MISSED", each["text"]] for each in analysis.run["acceptance"]]
    return table(("outcome", "threshold"), rows, left=2)


def deviations(analysis: Analysis) -> Table:
    keys = ("key", "paper", "actual", "reason")
    return table(
        ("setting", "paper", "this run", "why"), ([d[key] for key in keys] for d in analysis.run["deviations"]), 4
    )


def invalid(analysis: Analysis) -> Table:
    rows = [
        [
            each["name"],
            str(each.get("iteration", "")),
            "; ".join(each["problems"]),
            "tried again" if each["replaced"] else "missing",
        ]
        for each in analysis.invalid
    ]
    return table(("measurement", "iteration", "reason", "outcome"), rows, left=4)


def _interval(spot: Spot) -> str:
    return "" if spot.iops.ci95 is None else f"±{spot.iops.ci95 / spot.iops.mean:.1%}"


def points(analysis: Analysis, workload: Workload) -> Table:
    counts = {point["name"]: point["iterations"] for point in analysis.run["summary"]}
    thin = {point["name"]: point["too_short_for"] for point in analysis.run["summary"]}
    rows = []
    for spot in workload.spots:
        test, theirs = spot.test, paper_iops(spot.test, analysis.run["published"])
        first = [
            size_text(test["block_size"]),
            *map(str, (test["clients"], test["queue_depth"], counts[test["name"]])),
            spot.rate().removesuffix(" IOPS"),
            _interval(spot),
            published.headline(published.row_for(test, analysis.run["published"])).removesuffix(" IOPS"),
            percent(spot.iops.mean / theirs if theirs else None),
            percent(spot.osd_cpu),
        ]
        ways = [way for way in DIRECTIONS if (way, "lat_mean_s") in spot.latency]
        for way in ways:
            found = [spot.latency.get((way, key)) for key in LATENCIES]
            waits = [figures.latency(each.mean).removesuffix(" ms") if each else "" for each in found]
            waits = [
                f"({w})" if w and key in thin[test["name"]] else w for w, key in zip(waits, LATENCIES, strict=True)
            ]
            rows.append([*first, way * (len(ways) > 1), *waits])
            first = [""] * len(first)
    unit = "IOPS" if all(spot.test["block_size"] < LARGE_BLOCK for spot in workload.spots) else "throughput"
    header = ("block", "clients", "depth", "n", unit, "95% CI", "paper", "share", "OSD CPU", "")
    return table((*header, *(f"{name}, ms" for name in ("mean", "p50", "p95", "p99", "p99.9", "p99.99"))), rows, left=0)


def drive_groups(analysis: Analysis) -> dict[str, list[Result]]:
    return run_text.by_drive_test([each for each in analysis.run["drives"] if each["valid"]])


def network_groups(analysis: Analysis) -> dict[str, list[Result]]:
    return run_text.grouped([each for each in analysis.run["network"] if each["valid"]], "workload")


def rate_of(result: Result) -> float:
    return float(result.get("bits_per_s") or (result["read"] or result["write"])["iops"])


def drives(analysis: Analysis) -> Table:
    rows = []
    for name, group in drive_groups(analysis).items():
        rates, size = sorted(map(rate_of, group)), group[0]["block_size"]
        mean, slowest = statistics.fmean(rates), min(group, key=rate_of)
        waits = statistics.fmean((each["read"] or each["write"])["lat_mean_s"] for each in group)
        sheets = [each["share_of_data_sheet"] for each in group if each.get("share_of_data_sheet")]
        paper = [row for row in analysis.run["published"] if row["workload"] == f"drives.{name}"]
        theirs = [iops_in(row, size) / analysis.paper_hardware["drives_per_host"] for row in paper]
        rows.append(
            [
                name,
                f"{slowest['host']} {slowest['path']}",
                str(len(group)),
                figures.count(mean),
                figures.throughput(mean * size),
                figures.latency(waits),
                percent(rates[0] / statistics.median(rates)),
                percent(statistics.fmean(sheets) if sheets else None),
                percent(mean / statistics.fmean(theirs) if any(theirs) else None),
            ]
        )
    header = (
        "test",
        "slowest",
        "drives",
        "IOPS",
        "throughput",
        "mean",
        "slowest over median",
        "of data sheet",
        "of paper",
    )
    return table(header, rows, left=2)


def network(analysis: Analysis) -> Table:
    rows = []
    for name, group in network_groups(analysis).items():
        rates, slowest = sorted(map(rate_of, group)), min(group, key=rate_of)
        spread = [rate_text(rate) for rate in (rates[-1], statistics.median(rates), rates[0])]
        rows.append(
            [
                name,
                f"{slowest['source']} to {slowest['target']}",
                str(len(group)),
                *spread,
                percent(slowest.get("share_of_link")),
            ]
        )
    return table(("network", "slowest path", "paths", "fastest", "median", "slowest", "of its link"), rows, left=2)
