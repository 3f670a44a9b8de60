"""The pages about several runs: a comparison, and a trend."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure as Canvas

from cephra.diagnosis.analysis import Analysis, Workload
from cephra.diagnosis.curves import is_large
from cephra.report.html import charts, drawing, rendering
from cephra.report.html.page import MOST_CHARTS
from cephra.report.text import compare_text, run_text, trend_text
from cephra.results import iterations
from cephra.verdicts.compare import Comparison
from cephra.verdicts.trend import Series, Trend

MOST_TICKS = 6


def comparison(found: Comparison, analyses: Sequence[Analysis]) -> str:
    letters, overlaid = compare_text.letters(found), dict[str, Workload]()
    for analysis in analyses:
        letter = letters[analysis.run["id"]]
        for workload in analysis.workloads:
            curves = overlaid.setdefault(workload.name, Workload(workload.name, [], [])).curves
            curves += [replace(curve, label=f"{letter} {curve.label}".strip()) for curve in workload.curves]
    of_point = {point["name"]: point["workload"] for point in analyses[0].run["points"]}
    changes = iterations.grouped(found["changes"], lambda each: (of_point[each["point"]], letters[each["run"]]))
    return (
        rendering.templates()
        .get_template("compare.html")
        .render(
            found=found,
            words=compare_text,
            runs={letters[each.run["id"]]: run_text.title(each.run) for each in analyses},
            settings=compare_text.settings(found["settings"], [letters[run] for run in found["runs"]]),
            charts={name: charts.of_workload(each) for name, each in list(overlaid.items())[:MOST_CHARTS]},
            workloads={
                name: [
                    compare_text.beside(letter, own) for (workload, letter), own in changes.items() if workload == name
                ]
                for name in overlaid
            },
        )
    )


def trend(found: Trend) -> str:
    workloads = list(iterations.grouped(found["series"], lambda each: each["point"]["name"]).items())[:MOST_CHARTS]
    drawn = {name: _of_series(own, found["runs"], name) for name, own in workloads}
    return rendering.templates().get_template("trend.html").render(found=found, words=trend_text, charts=drawn)


@matplotlib.rc_context(drawing.STYLE)
def _of_series(series: Sequence[Series], runs: Sequence[str], name: str) -> Markup:
    canvas = Canvas(figsize=(9, 2.7))
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.18, "top": 0.88, "wspace": 0.18}
    for axes, each in zip(
        canvas.subplots(1, len(series), squeeze=False, gridspec_kw=margins).flat, series, strict=True
    ):
        title, factor = {"lat_mean_s": ("Mean latency, ms", 1000.0), "lat_p99_s": (charts.TAIL, 1000)}.get(
            each["figure"], ("IOPS", 1)
        )
        if each["figure"] == "iops" and is_large(each["point"]):
            title, factor = "MiB/s", each["point"].get("options", {}).get("range", each["point"]["block_size"]) / 2**20
        marks = each["marks"]
        at, means = [runs.index(mark["run"]) for mark in marks], [factor * mark["mean"] for mark in marks]
        axes.step(at, [factor * mark["level"] for mark in marks], where="mid", color=drawing.PAPER, linewidth=1)
        errors = [factor * (mark["ci95"] or 0) for mark in marks]
        axes.errorbar(at, means, errors, fmt="o", markersize=3.5, elinewidth=0.8, color=drawing.COLOURS[0])
        for shift in each["shifts"]:
            colour, x = (
                drawing.SLOW if shift["verdict"] == "worse" else drawing.COLOURS[2],
                runs.index(shift["run"]) - 0.5,
            )
            axes.axvline(x, color=colour, linestyle="--", linewidth=1)
            axes.annotate(
                f"{shift['change']:+.0%}", (x, 0.05), (4, 0), ("data", "axes fraction"), "offset points", color=colour
            )
        drawing.scale(axes, "y", means)
        ticks = range(0, len(runs), math.ceil(len(runs) / MOST_TICKS))
        axes.set_xticks(ticks, [f"{runs[n][4:6]}-{runs[n][6:8]}" for n in ticks])
        axes.set(title=title, xlabel="runs, by month and day")
    return drawing.svg(canvas, name)
