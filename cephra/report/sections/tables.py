"""The report's tables, as text in rows. The page and the Markdown both show these."""

from __future__ import annotations

import statistics

from cephra.diagnosis import baselines
from cephra.diagnosis.analysis import Analysis, Workload
from cephra.diagnosis.curves import is_large
from cephra.model.point import figure_name
from cephra.plan.published import iops as paper_iops
from cephra.plan.published import iops_in
from cephra.report.sections import published, why
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures
from cephra.results.folder import Acceptance, Shown
from cephra.tools.results import LATENCIES
from cephra.units import rate_text
from cephra.verdicts.thresholds import MET, MISSED, UNJUDGED, overall, verdict_of


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def verdict(analysis: Analysis) -> Table:
    rows = []
    for line in analysis.headlines:
        shares = [percent(share) for share in analysis.shares(line)] or [""] * 3
        part = why.bottleneck_of(analysis, line.curve)
        rows.append(
            [
                line.label,
                line.limit.in_short if part == line.limit.part else part,
                line.ours.rate(),
                figures.interval(*line.ours.iops),
                line.paper.rate() if line.paper else "",
                *shares,
            ]
        )
    header = (
        "workload",
        "bottleneck",
        "this run, at best",
        "95% CI",
        "paper, at best",
        "share",
        "per OSD host",
        "per drive",
    )
    return tabulate(header, rows, left=2)


def per_part(analysis: Analysis) -> Table:
    ours, theirs, rows = analysis.rig, analysis.paper_rig, []
    for line in analysis.headlines:
        row = [line.label, line.ours.load, line.paper.load if line.paper else ""]
        for own, papers in ((len(ours.osd_hosts), len(theirs.osd_hosts)), (ours.drives, theirs.drives)):
            row += [line.ours.rate(own), line.paper.rate(papers) if line.paper else ""]
        rows.append(row)
    return tabulate(("workload", "best at", "paper's at", "per OSD host", "paper", "per drive", "paper"), rows, left=3)


def acceptance(analysis: Analysis) -> Table:
    rows = [outcome(each) for each in analysis.run["acceptance"]]
    return tabulate(("outcome", "threshold"), rows, left=2)


def outcome(judged: Acceptance) -> list[str]:
    verdict, doubts = verdict_of(judged), judged.get("doubts")
    said = verdict if judged["met"] else verdict.upper()
    return [f"{said}, in doubt", f"{judged['text']}. Doubt: {'; '.join(doubts)}"] if doubts else [said, judged["text"]]


def verdict_on(run: Shown) -> str:
    return UNJUDGED if run["status"] == "damaged" else overall(run["acceptance"])


def accepted(run: Shown) -> str:
    verdict = verdict_on(run)
    if verdict == MET:
        return "accepted, with doubts" if any(each.get("doubts") for each in run["acceptance"]) else "accepted"
    return "not accepted" if verdict == MISSED else f"not accepted: {UNJUDGED}"


def deviations(analysis: Analysis) -> Table:
    rows = [[each["key"], each["paper"], each["actual"], each["reason"]] for each in analysis.run["deviations"]]
    return tabulate(("setting", "paper", "this run", "why"), rows, left=4)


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
    return tabulate(("measurement", "iteration", "reason", "outcome"), rows, left=4)


def points(analysis: Analysis, workload: Workload) -> Table:
    counts = {point["name"]: point["iterations"] for point in analysis.run["summary"]}
    thin = {point["name"]: point["too_short_for"] for point in analysis.run["summary"]}
    rows = []
    for point in workload.spots:
        test, theirs = point.test, paper_iops(point.test, analysis.run["published"])
        first = [
            figures.block(test),
            *map(str, (test["clients"], test["queue_depth"], counts[test["name"]])),
            point.rate().removesuffix(" IOPS"),
            figures.interval(*point.iops),
            published.headline(published.row_for(test, analysis.run["published"])).removesuffix(" IOPS"),
            percent(point.iops.mean / theirs if theirs else None),
            percent(point.osd_cpu),
        ]
        ways = point.directions
        for way in ways:
            found = [point.latency.get((way, key)) for key in LATENCIES]
            waits = [figures.latency(each.mean).removesuffix(" ms") if each else "" for each in found]
            waits = [
                f"({w})" if w and key in thin[test["name"]] else w for w, key in zip(waits, LATENCIES, strict=True)
            ]
            rows.append([*first, way * (len(ways) > 1), *waits])
            first = [""] * len(first)
    unit = "throughput" if any(is_large(point.test) for point in workload.spots) else "IOPS"
    header = ("block", "clients", "depth", "n", unit, "95% CI", "paper", "share", "OSD CPU", "")
    return tabulate((*header, *(f"{figure_name(key)}, ms" for key in LATENCIES)), rows, left=0)


def drives(analysis: Analysis) -> Table:
    rows = []
    for name, group in analysis.drives.items():
        size, mean, slowest = group.results[0]["block_size"], group.mean, group.slowest
        sheets = [share for each in group.results if (share := each.get("share_of_data_sheet"))]
        paper = [row for row in analysis.run["published"] if row["workload"] == f"drives.{name}"]
        theirs = [iops_in(row, size) / analysis.paper_hardware["drives_per_host"] for row in paper]
        rows.append(
            [
                name,
                f"{slowest['host']} {slowest['path']}",
                str(len(group.results)),
                figures.count(mean),
                figures.throughput(mean * size),
                figures.latency(group.mean_of("lat_mean_s")),
                percent(group.rates[0] / group.median),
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
    return tabulate(header, rows, left=2)


def network(analysis: Analysis) -> Table:
    rows = []
    for name, group in analysis.network.items():
        rates, slowest = group.rates, group.slowest
        spread = [rate_text(rate) for rate in (rates[-1], group.median, rates[0])]
        rows.append(
            [
                name,
                f"{slowest['source']} to {slowest['target']}",
                str(len(group.results)),
                *spread,
                percent(slowest.get("share_of_link")),
                figures.latency(max(trips)) if (trips := group.round_trips) else "",
            ]
        )
    header = ("network", "slowest path", "paths", "fastest", "median", "slowest", "of its link", "longest round trip")
    return tabulate(header, rows, left=2)


def osds(run: Shown) -> Table:
    rows = [
        [name, f"{group.slowest['osd']} on {group.slowest['host']}", str(len(group.results))]
        + [figures.count(rate) for rate in (group.rates[-1], group.median, group.rates[0])]
        for name, group in baselines.osds(run).items()
    ]
    return tabulate(("test", "slowest", "OSDs", "most IOPS", "median", "fewest"), rows, left=2)
