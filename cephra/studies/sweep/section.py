"""The report's chapters on steady loads: fixed rates, further latencies, loads beside others, and early ends."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import Block, Heading, Paragraph, tabulate, under_heading
from cephra.english import counted
from cephra.model.figures import DIRECTIONS, Rates
from cephra.model.results import CephResult, Figures
from cephra.stats import figures, iterations, rate
from cephra.studies.bench import RunResults
from cephra.studies.titles import name_iteration
from cephra.units import format_time

MEANS_HEADER = ("a second", "throughput", "mean", "p99", "p99.9")
ENDINGS = {
    "steady": "steady",
    "pilot": "pilot, at full length",
    "held": "held by its minimum",
    "unsteady": "never steady",
}


def show_fixed_rates(run: RunResults) -> list[Block]:
    """Show whether the cluster kept up with each load that was held to a rate."""
    rows = []
    for result in run.points:
        if not result.valid or result.search or result.asked_iops is None:
            continue
        unit = rate.find_operation_unit(result.point)
        rows.append(
            [
                name_iteration(result, run.points),
                "kept up" if result.kept_up else "DID NOT KEEP UP",
                unit.format(result.asked_iops),
                unit.format(result.total_iops),
                f"{result.share_of_rate or 0:.0%}",
            ]
        )
    header = ("point", "cluster", "asked", "given", "share")
    return under_heading(Heading("Fixed rates"), tabulate(header, rows, text_columns=2))


def show_further_latencies(run: RunResults) -> list[Block]:
    """Show what a tool timed apart from its reads and writes, such as flushes or each operation of a mix."""
    rows = []
    for name, results in iterations.group_by_point(run.points).items():
        rates_by_part: dict[str, list[Rates]] = {}
        for result in results:
            for part, rates in result.parts.items():
                rates_by_part.setdefault(part, []).append(rates)
        for index, (part, all_rates) in enumerate(rates_by_part.items()):
            rows.append([name if index == 0 else "", part.replace("_", " "), *_format_means(all_rates)])
    table = tabulate(("point", "of", *MEANS_HEADER), rows, text_columns=2)
    return under_heading(Heading("Latencies in detail"), table)


def show_loads_beside(run: RunResults) -> list[Block]:
    """Show each point that had other loads beside it, and what those loads gave alone, if they ran alone too."""
    by_point = iterations.group_by_point(run.points)
    blocks: list[Block] = []
    for name, results in by_point.items():
        if not results[0].beside:
            continue
        loads: dict[str, Sequence[Figures]] = {name: results}
        beside = [load for result in results for load in result.beside]
        for other_name, other_loads in iterations.group_by(beside, lambda load: load.point.name).items():
            loads[other_name] = other_loads
            if other_name in by_point and not by_point[other_name][0].beside:
                loads[f"{other_name}, alone"] = by_point[other_name]
        rows = [row for label, measured in loads.items() for row in _format_directions(label, measured)]
        blocks += [Heading(name, 2), tabulate(("load", "", *MEANS_HEADER), rows, text_columns=2)]
    return under_heading(Heading("Loads at the same time"), *blocks)


def show_early_ends(run: RunResults) -> list[Block]:
    """Show how each point with `until_steady` ended, and how much time that saved."""
    by_point = iterations.group_by_point(result for result in run.points if result.steady)
    if not by_point:
        return []
    rows = []
    taken_s = 0.0
    full_length_s = 0.0
    for name, results in by_point.items():
        planned_count = len(results) + sum(spared.name == name for spared in run.spared)
        taken_s += sum(result.point.ramp_s + (result.measured_s or 0) for result in results)
        full_length_s += planned_count * results[0].point.seconds
        rows.append(_format_early_end(results, planned_count))
    share = taken_s / full_length_s
    summary = f"{counted(len(rows), 'point')} took {format_time(taken_s)}, {share:.0%} of the full length."
    header = ("point", "end", "iterations", "measured", "minimum", "at most", "95% CI within")
    return [Heading("Early ends"), Paragraph(summary), tabulate(header, rows, text_columns=2)]


def _format_early_end(results: Sequence[CephResult], planned_count: int) -> list[str]:
    ends = [result.steady for result in results if result.steady]
    widest_interval = max(end.ci95 or 0 for end in ends)
    return [
        results[0].name,
        "; ".join(dict.fromkeys(ENDINGS[end.outcome] for end in ends)),
        f"{len(results)} of {planned_count}",
        ", ".join(format_time(round(result.measured_s or 0)) for result in results),
        format_time(max(end.min_s for end in ends)),
        format_time(results[0].point.runtime_s),
        f"±{widest_interval:.1%}" if widest_interval else "",
    ]


def _format_directions(label: str, measured: Sequence[Figures]) -> list[list[str]]:
    """Make a row for the reads and one for the writes of a load's iterations, where it has them."""
    rows = []
    for direction in DIRECTIONS:
        all_rates = [load.directions[direction] for load in measured if direction in load.directions]
        if all_rates:
            rows.append([label, direction, *_format_means(all_rates)])
    return rows


def _format_means(all_rates: Sequence[Rates]) -> list[str]:
    """Make the cells of `MEANS_HEADER` from a point's iterations. The throughput is blank if no data moved."""
    spreads = iterations.compute_spreads(all_rates) or {}
    means = {key: spread["overall"] for key, spread in spreads.items() if spread}
    return [
        figures.format_count(means["iops"]),
        rate.format_mebibytes(means["bytes_per_s"]) if means["bytes_per_s"] else "",
        figures.format_latency(means.get("lat_mean_s")),
        figures.format_latency(means.get("lat_p99_s")),
        figures.format_latency(means.get("lat_p999_s")),
    ]
