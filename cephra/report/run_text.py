"""A run's results as tables."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cephra.ra.units import rate_text, size_text, time_text
from cephra.report import experiment, layout, published, studies
from cephra.run import figures
from cephra.run.record import KINDS
from cephra.tools.results import DIRECTIONS

Result = Mapping[str, Any]


def title(run: Mapping[str, Any]) -> str:
    facts = [run["status"], f"{run['osds']} OSDs"]
    if cluster := run.get("cluster"):
        releases = [f"Ceph {version.split()[2]}" for version in cluster["versions"]["overall"]]
        facts += [*releases, cluster["health"]["status"]]
    if run.get("ended"):
        facts.append(time_text(run["ended"] - run["started"]))
    return f"Run {run['id']}: {', '.join(facts)}"


def lines(run: Mapping[str, Any]) -> list[str]:
    """`run` is what `cephra show --json` prints. Invalid results are listed, and are in no figure."""
    text = [title(run), *([f"Error: {run['error']}"] if run.get("error") else [])]
    for key, section in (("drives", _drives), ("network", _network)):
        if results := [result for result in run[key] if result["valid"]]:
            text += ["", *section(results)]
    if run["findings"]:
        text += ["", "Slow", *(f"  {finding['text']}" for finding in run["findings"])]
    if "experiment" in run:
        text += ["", *experiment.lines(run["experiment"], run.get("releases", []))]
    elif run["summary"]:
        text += ["", *_points(run["summary"], run["published"])]
    for heading, parts in studies.sections(run):
        text += ["", heading, *(line for part in parts for line in _study(part))]
    judged = [f"{'met   ' if each['met'] else 'MISSED'}  {each['text']}" for each in run["acceptance"]]
    text += layout.listed("Acceptance", judged)
    invalid = [each for key in KINDS.values() for each in run.get(key, ()) if not each["valid"]]
    for heading, results in (("Invalid", invalid), ("Invalid at first, and tried again", run["retried"])):
        if faults := [f"  {each['name']}: {'; '.join(each['problems'])}" for each in results if each["problems"]]:
            text += ["", heading, *faults]
    return [*text, "", *layout.deviations(run["deviations"]), *layout.listed("Advice", run["advice"])]


def _study(part: studies.Part) -> list[str]:
    said = [f"  {line}" for line in (part.title, part.text) if line]
    return said + (layout.table(part.header, part.rows, part.left) if part.rows else [])


def grouped(results: Sequence[Result], key: str) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result[key], []).append(result)
    return groups


def by_drive_test(results: Sequence[Result]) -> dict[str, list[Result]]:
    return grouped(
        [{**each, "test": each["name"].replace(f" {each['host']} {each['path']}", "")} for each in results], "test"
    )


def _drives(results: Sequence[Result]) -> list[str]:
    rows = []
    for name, group in by_drive_test(results).items():
        flows = [(result["read"] or result["write"], result) for result in group]
        mean = _mean([flow for flow, _ in flows])
        slowest, where = min(flows, key=lambda pair: pair[0]["iops"])
        worst = f"{figures.count(slowest['iops'])} on {where['host']} {where['path']}"
        rows.append([name, str(len(group)), *_cells(mean), worst])
    header = ("test", "drives", "IOPS", "throughput", "mean", "p99", "slowest drive")
    sources = sorted({result["reused_from"] for result in results if "reused_from" in result})
    origin = f" (recorded in {', '.join(sources)})" if sources else ""
    notes = [f"  * {each['name']}: {note}" for each in results for note in each.get("notes", ())]
    return [f"Bare drives, mean of one drive{origin}", *layout.table(header, rows), *notes]


def _network(results: Sequence[Result]) -> list[str]:
    text = ["Network"]
    for name, group in grouped(results, "workload").items():
        slowest = min(group, key=lambda result: result["bits_per_s"])
        mean = statistics.fmean(result["bits_per_s"] for result in group)
        share = f" ({slowest['share_of_link']:.0%} of its link)" if slowest.get("share_of_link") else ""
        text.append(
            f"  {name}: {len(group)} paths, mean {rate_text(mean)}; slowest {rate_text(slowest['bits_per_s'])}, "
            f"{slowest['source']} to {slowest['target']}{share}"
        )
    return text


def split_notes(summary: Sequence[Result]) -> tuple[list[str], dict[str, list[str]]]:
    """The notes that all these points have, and by name the others of each."""
    shared = [note for note in summary[0]["notes"] if all(note in point["notes"] for point in summary)]
    return shared, {point["name"]: [note for note in point["notes"] if note not in shared] for point in summary}


def _points(summary: Sequence[Result], paper: Sequence[Mapping[str, Any]]) -> list[str]:
    header = ("workload", "", "block", "clients", "qd", "IOPS", "95% CI", "throughput", "mean", "p99", "paper", "share")
    everywhere, own = split_notes(summary)
    rows = [row for point in summary for row in _point_rows(point, paper, bool(own[point["name"]]))]
    notes = [f"  * {name}: {'; '.join(notes)}" for name, notes in own.items() if notes]
    notes += [f"  Every point: {note}" for note in everywhere]
    notes += [f"  {line}" for line in studies.thin_tails(summary)]
    fewest, most = (pick(point["iterations"] for point in summary) for pick in (min, max))
    heading = "Ceph" + (f", mean of {f'{fewest} to ' * (fewest < most)}{most} iterations" if most > 1 else "")
    return [heading, *layout.table(header, rows, left=2), *notes]


def _point_rows(point: Result, paper: Sequence[Mapping[str, Any]], noted: bool) -> Iterator[list[str]]:
    means = {way: {key: value and value["mean"] for key, value in (point[way] or {}).items()} for way in DIRECTIONS}
    row = published.row_for(point, paper)
    share = published.share(means, row)
    name = point["workload"] + " *" * noted
    test = [size_text(point["block_size"]), str(point["clients"]), str(point["queue_depth"])]
    beside = [published.headline(row), "" if share is None else f"{share:.1%}"]
    for way, mean in means.items():
        if mean:
            iops, *rest = _cells(mean)
            interval = point[way]["iops"]["ci95"]
            yield [
                name,
                way,
                *test,
                iops,
                "" if interval is None else f"±{interval / mean['iops']:.1%}",
                *rest,
                *beside,
            ]
            name, test, beside = "", [""] * 3, [""] * 2


def _mean(flows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {
        key: None if any(flow[key] is None for flow in flows) else statistics.fmean(flow[key] for flow in flows)
        for key in (flows[0] if flows else ())
    }


def _cells(flow: Mapping[str, Any]) -> list[str]:
    latencies = [figures.latency(flow[key]) for key in ("lat_mean_s", "lat_p99_s")]
    return [figures.count(flow["iops"]), figures.throughput(flow["bytes_per_s"]), *latencies]
