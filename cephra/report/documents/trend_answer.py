"""The line of verdict of a trend, and the words for its figures and shifts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra.blocks import Answer
from cephra.english import counted, in_words, some_of
from cephra.report.documents.changes import format_change
from cephra.report.documents.what_changed import list_noted, name_next_step
from cephra.stats import figures, iterations
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.rate import RateUnit
from cephra.verdicts.trend import group_shifts, is_lasting_loss, select_main_series
from cephra.verdicts.trend_series import measure_unproven_loss
from cephra.verdicts.trend_types import Series, Shift, Trend

MOST_REASONS = 3
MOST_NAMED = 3
BLIND_SPOTS = {
    "unproven": ("Perhaps slower, but not proved: {}.", "Run it again, to see whether the loss lasts."),
    "skipped": ("A newer run was skipped: {}.", "See under `Skipped runs` why the newest run is left out."),
    "gap": ("The newest run lacks a figure of {}.", "See under `Points without a figure` what the newest run lacks."),
    "disturbed": ("The cluster was busy with other work during {} in the newest run.", "Run it again at a quiet time."),
    "missing": ("The newest run has not measured {}.", "Choose the runs of one job with `--label`."),
    "unknown_noise": (
        "The runs of {} are too few to show the noise, or any change.",
        "Gather four runs or more, or set `benchmark.iterations` to 2 or more.",
    ),
    "noisy": (
        "The noise of {} could hide a large loss.",
        "Choose the runs of one job with `--label`, gather more, or raise `benchmark.runtime`.",
    ),
}
"""For each kind of blind spot, its sentence and the next step."""
LARGEST_SHOWN_LOSS = 0.9
LARGEST_SHOWN_RISE = 10
"""Where only a greater loss or rise would show, its size is not worth giving."""


def get_unit(series: Series) -> RateUnit:
    """Give the unit of a series' rate."""
    return RateUnit(series["unit"], series["per_operation"])


def name_figure(series: Series) -> str:
    """Name a series' figure: the unit of its rate, or its latency."""
    return series["unit"] if series["figure"] == "iops" else FIGURE_NAMES[series["figure"]]


def format_figure(series: Series, figure: float) -> str:
    """Write one figure of a series with its unit."""
    return get_unit(series).format(figure) if series["figure"] == "iops" else figures.format_latency(figure)


def format_seen(change: float) -> str:
    """Write the size of a change that would show. One too large to mean anything is not given."""
    if change < -LARGEST_SHOWN_LOSS or change > LARGEST_SHOWN_RISE:
        return "hardly any"
    return f"{change:+.0%}"


def make_answer(trend: Trend) -> Answer:
    """Say whether a workload has become slower, and otherwise what the runs could have shown."""
    if trend["verdict"] == "worse":
        return _describe_losses(trend)
    runs = counted(len(trend["runs"]), "run")
    others = list(_describe_other_shifts(trend["series"]))
    finding = "No lasting loss" if others else "No change"
    hidden = {}
    for series in select_main_series(trend["series"]):
        if series["smallest_seen"]:
            hidden[series["workload"]] = abs(series["smallest_seen"]["in_newest_run"])
    noisiest = max(hidden, key=hidden.__getitem__, default=None)
    if noisiest is None:
        text = f"Cannot be judged: these {runs} do not show the noise, so no change could be seen."
    elif trend["verdict"] == "no loss":
        text = f"{finding} shows in {runs}, and a loss of {hidden[noisiest]:.0%} in the newest would have."
        return Answer(text, "good", reasons=[*others, *_describe_tails(trend["series"])][:MOST_REASONS])
    elif any(spot["kind"] == "unproven" for spot in trend["blind_spots"]):
        text = f"Cannot be judged: a workload looks slower, but the noise of these {runs} could explain that."
    elif hidden[noisiest] > LARGEST_SHOWN_LOSS:
        text = f"Cannot be judged: in these {runs}, noise could hide nearly any loss in {noisiest}."
    elif any(spot["kind"] == "noisy" for spot in trend["blind_spots"]):
        text = f"{finding} shows in {runs}, but noise could hide a loss of {hidden[noisiest]:.0%} in {noisiest}."
    else:
        text = f"{finding} shows in {runs}, but they do not vouch for every workload as it is now."
    reasons = [*_describe_blind_spots(trend).values(), *others]
    next_step = BLIND_SPOTS[trend["blind_spots"][0]["kind"]][1] if trend["blind_spots"] else ""
    return Answer(text, "open", next_step, reasons[:MOST_REASONS])


def _describe_losses(trend: Trend) -> Answer:
    """Lead with the newest lasting loss, and in that with the figure that lost most."""
    pairs = [pair for pairs in group_shifts(trend["series"]).values() for pair in pairs if is_lasting_loss(pair[1])]
    pairs.sort(
        key=lambda pair: (pair[0]["figure"] != "lat_p99_s", pair[1]["run"], abs(pair[1]["change"])), reverse=True
    )
    by_workload = iterations.group_by(pairs, lambda pair: pair[0]["workload"])
    (series, shift), *rest = (losses[0] for losses in by_workload.values())
    reasons = [f"Also slower: {_describe_shift(*pair)}." for pair in rest]
    if len(reasons) > MOST_REASONS:
        unnamed = [each["workload"] for each, _ in rest[MOST_REASONS - 1 :]]
        reasons[MOST_REASONS - 1 :] = [f"Also slower: {some_of(unnamed, MOST_NAMED)}."]
    reasons += [sentence for kind, sentence in _describe_blind_spots(trend).items() if kind == "unproven"]
    return Answer(
        f"Slower: {_describe_shift(series, shift)}.", "bad", _choose_next_step(shift, trend), reasons[:MOST_REASONS]
    )


def _choose_next_step(shift: Shift, trend: Trend) -> str:
    """Say what to do about a loss. One that later runs have confirmed needs no further run."""
    what = shift["what_changed"]
    if what and (list_noted(what) or what["faults"] or shift["run"] == trend["runs"][-1]):
        return name_next_step(what)
    return f"`cephra compare {shift['since']} {shift['until'] or shift['run']}` shows the loss at every point."


def _describe_shift(series: Series, shift: Shift) -> str:
    """Write like `reads, 8,206 to 5,202 IOPS (-37%) since run X`."""
    if series["figure"] == "iops":
        before = get_unit(series).format_number(shift["before"])
    else:
        before = f"{name_figure(series)} {format_figure(series, shift['before'])}"
    when = "slowly since" if shift["until"] else "since"
    change = f"{before} to {format_figure(series, shift['after'])} ({format_change(shift['change'])})"
    return f"{series['workload']}, {change} {when} run {shift['run']}"


def _describe_other_shifts(series: Sequence[Series]) -> Iterator[str]:
    """Name the workloads that have become faster, and those that changed for a while."""
    faster = []
    passing = []
    for each in series:
        for shift in each["shifts"]:
            if shift["lasts"]:
                faster.append(each["workload"])
            elif shift["verdict"] == "worse":
                passing.append(each["workload"])
    if faster:
        yield f"Faster: {_list_names(faster)}."
    if passing:
        yield f"Changed for a while, and came back: {_list_names(passing)}."


def _describe_tails(series: Sequence[Series]) -> Iterator[str]:
    tails = [each["smallest_seen"] for each in series if each["figure"] == "lat_p99_s"]
    rises = [seen["in_newest_run"] for seen in tails if seen]
    if len(rises) < len(tails) or max(rises, default=0) > LARGEST_SHOWN_RISE:
        yield "Not every p99 is steady enough to show a change."
    elif rises:
        yield f"A p99 would have had to rise by up to {max(rises):.0%} to show."


def _describe_blind_spots(trend: Trend) -> dict[str, str]:
    """Make a sentence for each kind of blind spot that the trend has."""
    losses = {series["workload"]: measure_unproven_loss(series) for series in select_main_series(trend["series"])}
    sentences: dict[str, str] = {}
    for kind, spots in iterations.group_by(trend["blind_spots"], lambda spot: spot["kind"]).items():
        subjects = [spot["subject"] for spot in spots]
        if kind == "unproven":
            subjects = [f"{workload} ({format_change(losses[workload])})" for workload in subjects]
        sentence, _ = BLIND_SPOTS[kind]
        sentences[kind] = sentence.format(_list_names(subjects))
    return sentences


def _list_names(names: Sequence[str]) -> str:
    return in_words(list(dict.fromkeys(names)), MOST_NAMED)
