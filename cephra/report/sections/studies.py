"""What a run says of early ends, fixed rates, latency limits and failures. Text, page and Markdown show these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from cephra.diagnosis import caveats
from cephra.english import counted
from cephra.plan.points import figure_name
from cephra.report.sections import tuning
from cephra.report.text.layout import Part
from cephra.results import figures, iterations
from cephra.results.folder import Search, Shown
from cephra.results.types import Result
from cephra.tools.results import DIRECTIONS, Flows, Rates, both_ways, by_direction
from cephra.units import time_text

PAUSE_S = 2
"""Figures come each second, so a shorter pause does not show."""
TAILS: Final = ("lat_p99_s", "lat_p999_s")
MEANS = ("a second", "throughput", "mean", "p99", "p99.9")
ENDINGS = {
    "steady": "steady",
    "pilot": "pilot, at full length",
    "held": "held by its minimum",
    "unsteady": "never steady",
}


def sections(run: Shown) -> Iterator[tuple[str, list[Part]]]:
    for heading, parts in (
        ("Load at a latency limit", [_search(search) for search in run.get("searches", ())]),
        ("Fixed rates", list(_rates(run))),
        ("Latencies in detail", list(_parts(run))),
        ("Loads at the same time", list(_beside(run))),
        ("Under failure", [_failure(each, run) for each in run.get("failures", ()) if each["valid"]]),
        ("Recovery under each mClock profile", list(_profiles(run))),
        ("Early ends", list(_early_ends(run))),
        ("The tuner", list(tuning.parts(run["tuning"])) if "tuning" in run else []),
    ):
        if parts:
            yield heading, parts
    concluded: dict[str, list[Part]] = {}
    for each in run.get("conclusions", ()):
        width = max(map(len, (each["header"], *each["rows"])))
        header, *rows = ([*row, *[""] * (width - len(row))] for row in (each["header"], *each["rows"]))
        concluded.setdefault(each["study"], []).append(Part(each["name"], each["text"], header, rows, 1))
    yield from concluded.items()


def alerts(run: Shown) -> list[str]:
    """What a reader of the verdict alone must not miss."""
    behind = dict.fromkeys(each["name"] for each in run["points"] if each["valid"] and each.get("kept_up") is False)
    return [
        *caveats.left_changed(run),
        *(f"{each['name']}: {each['text']}" for each in run["searches"] if each["status"] != "found"),
        *(f"{name}: the cluster did not keep up with the rate." for name in behind),
        *(f"{each['name']}: {each['text']}" for each in run["failures"] if each["valid"] and each["clean_s"] is None),
    ]


def _search(search: Search) -> Part:
    rows = [
        [
            step["name"].rpartition(" ")[2],
            step["role"],
            "met" if step["share_of_limit"] <= 1 else "over",
            str(step["queue_depth"]),
            f"{step['asked_iops']:,}" if step["rate_iops"] else "",
            figures.count(both_ways(step)["iops"]),
            *(figures.latency(step["latencies"][key]) for key in search["limit"]),
        ]
        for step in search["steps"]
    ]
    header = ("step", "", "limit", "depth", "held to", "IOPS", *map(figure_name, search["limit"]))
    return Part(search["name"], search["text"], header, rows, 3)


def _rates(run: Shown) -> Iterator[Part]:
    rows = [
        [
            title(each, run["points"]),
            "kept up" if each["kept_up"] else "DID NOT KEEP UP",
            figures.count(each["asked_iops"]),
            figures.count(both_ways(each)["iops"]),
            f"{each['share_of_rate']:.0%}",
        ]
        for each in run["points"]
        if each["valid"] and "kept_up" in each and not each.get("search")
    ]
    if rows:
        yield Part("", "", ("point", "cluster", "IOPS asked", "given", "share"), rows, 2)


def _means(rates: Sequence[Rates]) -> list[str]:
    """Over a point's iterations: the rate, the throughput if any data moved, and three latencies."""
    found = iterations.spreads(rates) or {}
    mean = {key: spread["mean"] for key, spread in found.items() if spread}
    moved = figures.throughput(mean["bytes_per_s"]) if mean["bytes_per_s"] else ""
    return [figures.count(mean["iops"]), moved, *(figures.latency(mean.get(key)) for key in ("lat_mean_s", *TAILS))]


def _parts(run: Shown) -> Iterator[Part]:
    rows = []
    for name, group in iterations.by_point(run["points"]).items():
        for part in dict.fromkeys(part for each in group for part in each.get("parts", ())):
            own = [each["parts"][part] for each in group if part in each.get("parts", ())]
            rows.append([name, part.replace("_", " "), *_means(own)])
            name = ""
    if rows:
        yield Part("", "", ("point", "of", *MEANS), rows, 2)


def _beside(run: Shown) -> Iterator[Part]:
    points = iterations.by_point(run["points"])
    for name, group in ((name, group) for name, group in points.items() if group[0].get("beside")):
        others = iterations.grouped((other for each in group for other in each["beside"]), lambda other: other["name"])
        loads: dict[str, Sequence[Flows]] = {name: group}
        for other, results in others.items():
            loads[other] = results
            if other in points and not points[other][0].get("beside"):
                loads[f"{other}, alone"] = points[other]
        rows = [
            [label, way, *_means(own)]
            for label, shown in loads.items()
            for way in DIRECTIONS
            if (own := [rates for each in shown if (rates := by_direction(each).get(way))])
        ]
        yield Part(name, "", ("load", "", *MEANS), rows, 2)


def title(result: Result, results: Sequence[Result]) -> str:
    several = any(each["name"] == result["name"] and each["iteration"] > 1 for each in results)
    return result["name"] + f" #{result['iteration']}" * several


def _failure(result: Result, run: Shown) -> Part:
    stopped, events, phases, rows = result["stopped"], result["events_s"], result["phases"], []
    before = phases["before"]
    for name, phase in phases.items():
        if not phase:
            continue
        share = f"{phase['iops'] / before['iops']:.0%}" if before and before["iops"] else ""
        tails = [
            figures.latency(flow[key] if (flow := phase[way]) else None) if result[way] else ""
            for way in DIRECTIONS
            for key in TAILS
        ]
        rates = figures.count(phase["iops"]), share, figures.count(phase["lowest_iops"])
        mean = figures.latency(both_ways(phase).get("lat_mean_s"))
        rows.append([name, time_text(phase["seconds"]), *rates, mean, *tails])
    failure = result["failure"]
    assert failure
    if result["clean_s"] is None:
        clean = f"NOT clean within {time_text(failure['max_recovery_s'])}"
    else:
        clean = f"clean after {time_text(round(result['clean_s']))}"
    text = f"{'Killed' if failure.get('kill') else 'Stopped'} {', '.join(stopped['osds'])} on {stopped['host']}"
    if "out" in events:
        text += f", marked out {time_text(round(events['out']))} later. From then: {clean}."
    else:
        text += f" for {time_text(round(events['start']))}. "
        text += f"From the order to start: up after {time_text(round(events['up'] - events['start']))}, {clean}."
    if redundant_s := result.get("redundant_s"):
        text += f" Data lacked copies for {time_text(round(redundant_s))}."
    if (result["longest_pause_s"] or 0) > PAUSE_S:
        text += f" A load host completed no I/O for {result['longest_pause_s']:.0f} s."
    if rate := result["rate_iops"]:
        text += f" The clients asked for {rate * result['clients']:,} IOPS."
    tails = [f"{way} {name}" for way in DIRECTIONS for name in ("p99", "p99.9")]
    header = ("phase", "time", "IOPS", "of before", "worst second", "mean", *tails)
    return Part(title(result, run["failures"]), text, header, rows, 1)


def _profiles(run: Shown) -> Iterator[Part]:
    """The tests that differ in nothing else, side by side."""
    tables: dict[str, list[list[str]]] = {}
    for each in iterations.valid(run.get("failures", ())):
        if profile := each["failure"] and each["failure"].get("mclock_profile"):
            before, during, clean_s = each["phases"]["before"], each["phases"]["recovery"], each["clean_s"]
            row = [profile, str(each["iteration"]), "never" if clean_s is None else time_text(round(clean_s))]
            if before and before["iops"] and during:
                tail = max((flow["lat_p99_s"] or 0 for flow in by_direction(during).values()), default=None)
                row += [figures.count(during["iops"]), f"{during['iops'] / before['iops']:.0%}", figures.latency(tail)]
            tables.setdefault(each["name"].removesuffix(f" {profile}"), []).append([*row, "", "", ""][:6])
    header = ("profile", "iteration", "clean after", "IOPS meanwhile", "of before", "p99 meanwhile")
    return (Part(name, "", header, rows, 1) for name, rows in tables.items())


def _early_ends(run: Shown) -> Iterator[Part]:
    groups = iterations.by_point(point for point in run["points"] if point.get("steady"))
    rows, taken, full = [], 0.0, 0.0
    for name, group in groups.items():
        planned, first = len(group) + sum(each["name"] == name for each in run["spared"]), group[0]
        ends = [each["steady"] for each in group if each["steady"]]
        taken += sum(each["ramp_s"] + (each["measured_s"] or 0) for each in group)
        full += planned * (first["ramp_s"] + first["runtime_s"])
        widest = max(end["ci95"] or 0 for end in ends)
        rows.append(
            [
                name,
                "; ".join(dict.fromkeys(ENDINGS[end["outcome"]] for end in ends)),
                f"{len(group)} of {planned}",
                ", ".join(time_text(round(each["measured_s"] or 0)) for each in group),
                time_text(max(end["min_s"] for end in ends)),
                time_text(first["runtime_s"]),
                f"±{widest:.1%}" if widest else "",
            ]
        )
    if rows:
        text = f"{counted(len(rows), 'point')} took {time_text(taken)}, {taken / full:.0%} of the full length."
        yield Part("", text, ("point", "end", "iterations", "measured", "minimum", "at most", "95% CI within"), rows, 2)
