"""What a run says of early ends, fixed rates, latency limits and failures. Text, page and Markdown show these."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cephra.plan.points import figure_name
from cephra.ra.units import counted, time_text
from cephra.run import figures
from cephra.tools.results import DIRECTIONS, PERCENTILES, both_ways, ios_for

PAUSE_S = 2
"""Figures come each second, so a shorter pause does not show."""
ENDINGS = {
    "steady": "steady",
    "pilot": "pilot, at full length",
    "held": "held by its minimum",
    "unsteady": "never steady",
}

Result = Mapping[str, Any]


class Part(NamedTuple):
    title: str
    text: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int


def sections(run: Result) -> Iterator[tuple[str, list[Part]]]:
    for heading, parts in (
        ("Load at a latency limit", [_search(search) for search in run.get("searches", ())]),
        ("Fixed rates", list(_rates(run))),
        ("Under failure", [_failure(each, run) for each in run.get("failures", ()) if each["valid"]]),
        ("Early ends", list(_early_ends(run))),
    ):
        if parts:
            yield heading, parts


def alerts(run: Result) -> list[str]:
    """What a reader of the verdict alone must not miss."""
    behind = dict.fromkeys(each["name"] for each in run["points"] if each["valid"] and each.get("kept_up") is False)
    return [
        *(f"{each['name']}: {each['text']}" for each in run["searches"] if each["status"] != "found"),
        *(f"{name}: the cluster did not keep up with the rate." for name in behind),
        *(f"{each['name']}: {each['text']}" for each in run["failures"] if each["valid"] and each["clean_s"] is None),
    ]


def thin_tails(summary: Sequence[Result]) -> list[str]:
    """Each point once, under the lowest percentile that it was too short for."""
    lines = []
    for key in PERCENTILES:
        if names := [point["name"] for point in summary if _lowest(point) == key]:
            which = "every point" if len(names) == len(summary) > 1 else "; ".join(names)
            higher = "" if key == list(PERCENTILES)[-1] else " and above"
            lines.append(f"Too few I/Os for {figure_name(key)}{higher} (under {ios_for(key):,} of a kind): {which}")
    return lines


def _lowest(point: Result) -> str | None:
    return next((key for key in PERCENTILES if key in point.get("too_short_for", ())), None)


def _search(search: Result) -> Part:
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


def _rates(run: Result) -> Iterator[Part]:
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


def title(result: Result, results: Sequence[Result]) -> str:
    several = any(each["name"] == result["name"] and each["iteration"] > 1 for each in results)
    return str(result["name"]) + f" #{result['iteration']}" * several


def _failure(result: Result, run: Result) -> Part:
    stopped, events, phases, rows = result["stopped"], result["events_s"], result["phases"], []
    for name, phase in phases.items():
        if not phase:
            continue
        share = f"{phase['iops'] / phases['before']['iops']:.0%}" if (phases["before"] or {}).get("iops") else ""
        tails = [
            figures.latency(phase[way] and phase[way][key]) if result[way] else ""
            for way in DIRECTIONS
            for key in ("lat_p99_s", "lat_p999_s")
        ]
        rates = figures.count(phase["iops"]), share, figures.count(phase["lowest_iops"])
        mean = figures.latency(both_ways(phase).get("lat_mean_s"))
        rows.append([name, time_text(phase["seconds"]), *rates, mean, *tails])
    if result["clean_s"] is None:
        clean = f"NOT clean within {time_text(result['failure']['max_recovery_s'])}"
    else:
        clean = f"clean after {time_text(round(result['clean_s']))}"
    text = (
        f"Stopped {', '.join(stopped['osds'])} on {stopped['host']} for {time_text(round(events['start']))}. "
        f"From the order to start: up after {time_text(round(events['up'] - events['start']))}, {clean}."
    )
    if result["longest_pause_s"] > PAUSE_S:
        text += f" A load host completed no I/O for {result['longest_pause_s']:.0f} s."
    if rate := result["rate_iops"]:
        text += f" The clients asked for {rate * result['clients']:,} IOPS."
    tails = [f"{way} {name}" for way in DIRECTIONS for name in ("p99", "p99.9")]
    header = ("phase", "time", "IOPS", "of before", "worst second", "mean", *tails)
    return Part(title(result, run["failures"]), text, header, rows, 1)


def _early_ends(run: Result) -> Iterator[Part]:
    groups: dict[str, list[Result]] = {}
    for point in run["points"]:
        if point["valid"] and point.get("steady"):
            groups.setdefault(point["name"], []).append(point)
    rows, taken, full = [], 0.0, 0.0
    for name, group in groups.items():
        planned, first = len(group) + sum(each["name"] == name for each in run["spared"]), group[0]
        taken += sum(each["ramp_s"] + each["measured_s"] for each in group)
        full += planned * (first["ramp_s"] + first["runtime_s"])
        widest = max((each["steady"]["ci95"] or 0) for each in group)
        rows.append(
            [
                name,
                "; ".join(dict.fromkeys(ENDINGS[each["steady"]["outcome"]] for each in group)),
                f"{len(group)} of {planned}",
                ", ".join(time_text(round(each["measured_s"])) for each in group),
                time_text(max(each["steady"]["min_s"] for each in group)),
                time_text(first["runtime_s"]),
                f"±{widest:.1%}" if widest else "",
            ]
        )
    if rows:
        text = f"{counted(len(rows), 'point')} took {time_text(taken)}, {taken / full:.0%} of the full length."
        yield Part("", text, ("point", "end", "iterations", "measured", "minimum", "at most", "95% CI within"), rows, 2)
