"""An experiment in words and tables, for the terminal, the page and Markdown."""

from __future__ import annotations

from cephra.english import counted
from cephra.report.text import layout
from cephra.report.text.layout import Table, tabulate
from cephra.results import figures
from cephra.results.folder import Change, Design, Experiment, Release
from cephra.results.ranking import SHOWN
from cephra.units import time_text
from cephra.verdicts.regression import NAMES


def verdict(experiment: Experiment) -> str:
    unranked = [f"{name} is not ranked: {reason}." for name, reason in experiment["unranked"].items()]
    if unranked and len(experiment["ranking"]) < 2:
        return " ".join(unranked)
    return " ".join([_ranking_verdict(experiment), *unranked])


def _ranking_verdict(experiment: Experiment) -> str:
    pairs, ranking, figure = experiment["pairs"], experiment["ranking"], NAMES[experiment["rank_by"]]
    single = [each for each in experiment["comparisons"] if each["verdict"] in SHOWN]
    if all(pair["verdict"] == "unknown" for pair in pairs):
        return "Too little has been measured to compare the variants."
    if not any(pair["verdict"] in SHOWN for pair in pairs):
        hidden = max(max(-pair["low"], pair["high"] or 0) for pair in pairs if pair["low"] is not None)
        said = f"No difference shown in {figure} over all points; one of up to {percent(hidden)[1:]} could be hidden."
        return said + (
            f" At single points, {len(single)} of {len(experiment['comparisons'])} differ." if single else ""
        )
    best = [each["variant"] for each in ranking if each["rank"] == 1]
    if len(best) == 1:
        return f"{best[0]} is the best in {figure}."
    return f"{', '.join(best)} lead in {figure}, with no difference shown between them."


def method(experiment: Experiment) -> str:
    whole = {each["variant"]: each["rounds"] for each in experiment["ranking"]}
    ranked = [variant for variant in experiment["variants"] if variant not in experiment["unranked"]]
    rounds = min((whole.get(variant, 0) for variant in ranked), default=0)
    if rounds < experiment["rounds"]:
        said = f"Of {counted(experiment['rounds'], 'planned round')}, {rounds} can be compared."
        return said + " The intervals hold all together with 95% confidence."
    said = f"{counted(experiment['rounds'], 'round')}; a change of variant takes {experiment['between']}."
    if len(experiment["groups"]) > 1 and experiment["builds"] > 1:
        said += f" Each was built {experiment['builds']} times, and the intervals hold the spread between builds."
    elif len(experiment["groups"]) > 1:
        said += f" Each was built once, so the spread between builds is assumed: {experiment['rebuild_spread']:g}%."
    return said + " The intervals hold all together with 95% confidence."


def percent(change: float) -> str:
    return f"{change:+.1%}" if abs(change) < 1 else f"{change:+,.0%}" if change < 100 else "+10,000% or more"


def _value(value: float | None, key: str) -> str:
    return "" if value is None else figures.value(key, value)


def _change(each: Change) -> list[str]:
    change = "" if each["change"] is None else percent(each["change"])
    interval = (
        "" if each["low"] is None or each["high"] is None else f"{percent(each['low'])} to {percent(each['high'])}"
    )
    if each["verdict"] == "unknown":
        return [change, interval, "no figure" if each["change"] is None else "too few rounds"]
    return [change, interval, each["verdict"]]


def ranks(experiment: Experiment) -> Table:
    first, key = next(iter(experiment["variants"])), experiment["rank_by"]
    against = {pair["variant"]: _change(pair) for pair in experiment["pairs"] if pair["against"] == first}
    rows = [
        [str(each["rank"]), name, _value(each["mean"], key), *against.get(name, ["", "", "the reference"])]
        for each in experiment["ranking"]
        if (name := each["variant"])
    ]
    return tabulate(("rank", "variant", f"{NAMES[key]}, geometric mean", f"against {first}", "interval", ""), rows, 2)


def points(experiment: Experiment) -> Table:
    first = next(iter(experiment["variants"]))
    rows = [
        [
            c["test"],
            NAMES[c["figure"]],
            c["variant"],
            *(_value(value, c["figure"]) for value in (c["before"], c["after"])),
            *_change(c),
        ]
        for c in experiment["comparisons"]
    ]
    return tabulate(("point", "figure", "variant", first, "the variant", "change", "interval", ""), rows, 3)


def variants(experiment: Design, seen: list[Release]) -> Table:
    """`seen` is `releases` of the run."""
    rows = []
    for name, variant in experiment["variants"].items():
        settings = ", ".join(f"{key}: {_text(value)}" for key, value in variant["settings"].items())
        releases = {line.split()[2] for each in seen if each["variant"] == name for line in each["versions"]}
        cluster = f"{counted(variant['osds'], 'OSD')} on {counted(variant['drives'], 'drive')}"
        rows.append([name, settings or "as the site", variant["need"], cluster, ", ".join(sorted(releases))])
    return tabulate(("variant", "settings", "needs", "cluster", "Ceph"), rows, 5)


def _text(value: object) -> str:
    return "removed" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def deviations(experiment: Design) -> Table:
    """Those that not all variants have."""
    rows = [
        [name, each["key"], each["paper"], each["actual"], each["reason"]]
        for name, variant in experiment["variants"].items()
        for each in variant["deviations"]
    ]
    return tabulate(("variant", "what", "paper", "this variant", "why"), rows, 5)


def title(experiment: Design) -> str:
    return experiment["title"] or " against ".join(experiment["variants"])


def lines(experiment: Experiment, seen: list[Release]) -> list[str]:
    text = [title(experiment), *layout.lines(variants(experiment, seen))]
    for table in filter(None, (points(experiment), ranks(experiment))):
        text += ["", *layout.lines(table)]
    return [*text, "", verdict(experiment), method(experiment)]


def planned(experiment: Design) -> list[str]:
    """For `cephra plan`."""
    visits = counted(len(experiment["visits"]), "visit")
    took = f"{visits} of {counted(len(experiment['tests']), 'point')}: {time_text(experiment['seconds'])}"
    return [title(experiment), *layout.lines(variants(experiment, [])), f"  {took}"]
