"""A run's results as tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from cephra.diagnosis import baselines, caveats
from cephra.report.sections import experiment, published, studies, tables
from cephra.report.text import layout
from cephra.results import figures
from cephra.results.folder import Shown
from cephra.results.types import PaperRow, Spread, Summary
from cephra.tools.results import DIRECTIONS, FigureKey, Flows
from cephra.units import rate_text, time_text


def title(run: Shown) -> str:
    facts = [run["status"], f"{run['osds']} OSDs"]
    if cluster := run.get("cluster"):
        releases = [f"Ceph {version.split()[2]}" for version in cluster["versions"]["overall"]]
        facts += [*releases, cluster["health"]["status"]]
    if ended := run.get("ended"):
        facts.append(time_text(ended - run["started"]))
    facts += [figures.labels(run["labels"])] if run.get("labels") else []
    return f"Run {run['id']}: {', '.join(facts)}"


def lines(run: Shown) -> list[str]:
    """`run` is what `cephra show --json` prints. Invalid results are listed, and are in no figure."""
    text = [title(run), *([f"Error: {run['error']}"] if run.get("error") else []), *caveats.left_changed(run)]
    if drives := baselines.drives(run):
        text += ["", *_drives(drives, baselines.recorded_in(run))]
    if network := baselines.network(run):
        text += ["", *_network(network)]
    if osds := tables.osds(run):
        text += ["", "Each OSD by itself", *layout.lines(osds)]
    if run["findings"]:
        text += ["", "Slow", *(f"  {finding['text']}" for finding in run["findings"])]
    if "experiment" in run:
        text += ["", *experiment.lines(run["experiment"], run.get("releases", []))]
    elif run["summary"]:
        text += ["", *_points(run["summary"], run["published"])]
    text += [f"  {line}" for line in _doubts(run)]
    for heading, parts in studies.sections(run):
        text += ["", heading, *(line for part in parts for line in _study(part))]
    judged = list(map(tables.outcome, run["acceptance"]))
    width = max([len("MISSED"), *(len(verdict) for verdict, _ in judged)])
    text += layout.listed("Acceptance", [f"{verdict:{width}}  {said}" for verdict, said in judged])
    for heading, results in (("Invalid", caveats.invalid(run)), ("Invalid at first, and tried again", run["retried"])):
        if faults := [f"  {each['name']}: {'; '.join(each['problems'])}" for each in results if each["problems"]]:
            text += ["", heading, *faults]
    return [*text, "", *layout.deviations(run["deviations"]), *layout.listed("Advice", run["advice"])]


def _doubts(run: Shown) -> list[str]:
    """Those that are not under the table already, as notes."""
    doubts: dict[str, list[str]] = {}
    for point in run["summary"]:
        own = [doubt for doubt in point["doubts"] if doubt not in point["notes"]]
        doubts.setdefault(point["workload"], [*run.get("doubts", ())]).extend(own)
    return caveats.grouped_doubts(doubts)


def _study(part: layout.Part) -> list[str]:
    said = [f"  {line}" for line in (part.title, part.text) if line]
    return said + (layout.lines(part.table) if part.rows else [])


def _drives(groups: Mapping[str, baselines.Group], sources: Sequence[str]) -> list[str]:
    rows = []
    for name, group in groups.items():
        worst = f"{figures.count(group.rates[0])} on {group.slowest['host']} {group.slowest['path']}"
        rows.append([name, str(len(group.results)), *_cells(group.mean_of), worst])
    header = ("test", "drives", "IOPS", "throughput", "mean", "p99", "slowest drive")
    origin = f" (recorded in {', '.join(sources)})" if sources else ""
    results = [each for group in groups.values() for each in group.results]
    notes = [f"  * {each['name']}: {note}" for each in results for note in each.get("notes", ())]
    return [f"Bare drives, mean per drive{origin}", *layout.table(header, rows), *notes]


def _network(groups: Mapping[str, baselines.Group]) -> list[str]:
    text = ["Network"]
    for name, group in groups.items():
        slowest = group.slowest
        share = f" ({slowest['share_of_link']:.0%} of its link)" if slowest.get("share_of_link") else ""
        share += f"; round trips up to {figures.latency(max(trips))}" if (trips := group.round_trips) else ""
        text.append(
            f"  {name}: {len(group.results)} paths, mean {rate_text(group.mean)}; slowest {rate_text(group.rates[0])}, "
            f"{slowest['source']} to {slowest['target']}{share}"
        )
    return text


def _points(summary: Sequence[Summary], paper: Sequence[PaperRow]) -> list[str]:
    header = ("workload", "", "block", "clients", "qd", "IOPS", "95% CI", "throughput", "mean", "p99", "paper", "share")
    everywhere, own = caveats.split_notes(summary)
    rows = [row for point in summary for row in _point_rows(point, paper, bool(own[point["name"]]))]
    notes = [f"  * {name}: {'; '.join(notes)}" for name, notes in own.items() if notes]
    notes += [f"  Every point: {note}" for note in everywhere]
    notes += [f"  {line}" for line in caveats.thin_tails(summary)]
    fewest, most = (pick(point["iterations"] for point in summary) for pick in (min, max))
    heading = "Ceph" + (f", mean of {f'{fewest} to ' * (fewest < most)}{most} iterations" if most > 1 else "")
    return [heading, *layout.table(header, rows, left=2), *notes]


def _point_rows(point: Summary, paper: Sequence[PaperRow], noted: bool) -> Iterator[list[str]]:
    means: Flows = {}
    for direction in DIRECTIONS:
        if own := point[direction]:
            means[direction] = {"iops": _mean(own, "iops") or 0, "bytes_per_s": _mean(own, "bytes_per_s") or 0}
    row = published.row_for(point, paper)
    share = published.share(means, row)
    name = point["workload"] + " *" * noted
    test = [figures.block(point), str(point["clients"]), str(point["queue_depth"])]
    beside = [published.headline(row), "" if share is None else f"{share:.1%}"]
    for way, own in (("read", point["read"]), ("write", point["write"])):
        if own and (spread := own["iops"]):
            iops, *rest = _cells(partial(_mean, own))
            yield [name, way, *test, iops, figures.interval(spread["mean"], spread["ci95"]), *rest, *beside]
            name, test, beside = "", [""] * 3, [""] * 2


def _mean(spreads: Mapping[FigureKey, Spread | None], key: FigureKey) -> float | None:
    return spread["mean"] if (spread := spreads.get(key)) else None


def _cells(mean: Callable[[FigureKey], float | None]) -> list[str]:
    rates = figures.count(mean("iops") or 0), figures.throughput(moved) if (moved := mean("bytes_per_s")) else "-"
    return [*rates, figures.latency(mean("lat_mean_s")), figures.latency(mean("lat_p99_s"))]
