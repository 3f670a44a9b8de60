"""An experiment in words and tables: its chapter of the report, and what `cephra plan` says of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra.blocks import Answer, Block, Heading, Outlook, Paragraph, Table, strong, tabulate, under_heading
from cephra.english import counted
from cephra.model.figures import Compared
from cephra.stats import figures, rate
from cephra.stats.rate import RateUnit
from cephra.studies.bench import Release, RunResults
from cephra.studies.experiment import charts, ranking
from cephra.studies.experiment.result import UNKNOWN, Change, Design, Verdict
from cephra.studies.experiment.words import format_change, format_interval, name_figure
from cephra.units import format_time

CONFIDENCE = "The intervals hold all together with 95% confidence."


def make_title(design: Design) -> str:
    """Give the experiment's own title, or else one made of its variants' names."""
    return design.title or " against ".join(design.variants)


def show_design(design: Design) -> list[Block]:
    """Show a planned experiment, for `cephra plan`."""
    visits = counted(len(design.visits), "visit")
    duration = f"{visits} of {counted(len(design.tests), 'point')}: {format_time(design.seconds)}"
    return [Heading(make_title(design)), _tabulate_variants(design, releases=[]), Paragraph(duration)]


def answer(run: RunResults, design: Design) -> Answer:
    """Say in one line which variant is best. A ranking is no pass, so the answer is never `good`."""
    verdict = ranking.judge(design, run.points)
    unranked = _list_unranked(verdict)
    if unranked and len(verdict.ranking) < 2:
        return Answer("The variants cannot be ranked.", "open", "Mend the cause, and measure again.", unranked)
    text = _describe_ranking(design, verdict, rate.find_shared_unit([result.point for result in run.points]))
    outlook: Outlook = "open" if unranked else "neutral"
    if all(pair.verdict == UNKNOWN for pair in verdict.pairs):
        return Answer(text, "open", "Measure again with more `rounds`.", unranked)
    if any(pair.is_shown for pair in verdict.pairs):
        return Answer(
            text, outlook, "Before you adopt a variant, see that it loses at no point that matters.", unranked
        )
    return Answer(text, outlook, "If a difference of that size matters, measure again with more `rounds`.", unranked)


def show_headline(run: RunResults, design: Design) -> list[Block]:
    """Show the ranking, for the front page. Until the run is complete, its answer does not have the verdict."""
    verdict = ranking.judge(design, run.points)
    unit = rate.find_shared_unit([result.point for result in run.points])
    ranks = _tabulate_ranks(design, verdict, unit)
    if run.status == "complete":
        return [ranks]
    return [Paragraph((strong(f"So far: {describe_verdict(design, verdict, unit)}"),)), ranks]


def show_experiment(run: RunResults, design: Design) -> list[Block]:
    """Show the variants, how they differ at each point, and the ranking."""
    verdict = ranking.judge(design, run.points)
    unit = rate.find_shared_unit([result.point for result in run.points])
    units = _find_units(design, run)
    points = _tabulate_points(design, verdict, units)
    return [
        Heading(make_title(design), anchor="points"),
        *under_heading(Heading("Variants", 2), _tabulate_variants(design, run.releases), _tabulate_deviations(design)),
        *under_heading(Heading("Points", 2), charts.draw_rounds(design, run.points, units), points),
        Heading("Ranking", 2),
        charts.draw_changes(design, verdict, unit),
        _tabulate_ranks(design, verdict, unit),
        Paragraph(describe_verdict(design, verdict, unit)),
        Paragraph(
            f"{describe_method(design, verdict)} Variants share a rank unless one is shown to be better.", "soft"
        ),
    ]


def describe_verdict(design: Design, verdict: Verdict, unit: RateUnit) -> str:
    """Say which variant is best, and why any is not ranked."""
    unranked = _list_unranked(verdict)
    if unranked and len(verdict.ranking) < 2:
        return " ".join(unranked)
    return " ".join([_describe_ranking(design, verdict, unit), *unranked])


def describe_method(design: Design, verdict: Verdict) -> str:
    """Say how many rounds and builds the intervals rest on."""
    rounds_by_variant = {rank.variant: rank.rounds for rank in verdict.ranking}
    ranked = [variant for variant in design.variants if variant not in verdict.unranked]
    rounds = min((rounds_by_variant.get(variant, 0) for variant in ranked), default=0)
    if rounds < design.rounds:
        return f"Of {counted(design.rounds, 'planned round')}, {rounds} can be compared. {CONFIDENCE}"
    text = f"{counted(design.rounds, 'round')}; a change of variant takes {design.between}."
    if len(design.groups) > 1 and design.builds > 1:
        text += f" Each was built {design.builds} times, and the intervals hold the spread between builds."
    elif len(design.groups) > 1:
        text += f" Each was built once, so the spread between builds is assumed: {design.rebuild_spread:g}%."
    return f"{text} {CONFIDENCE}"


def _list_unranked(verdict: Verdict) -> list[str]:
    return [f"{variant} is not ranked: {reason}." for variant, reason in verdict.unranked.items()]


def _find_units(design: Design, run: RunResults) -> dict[str, RateUnit]:
    """Find the unit of each point's rate, by the point's name without a variant."""
    points = {result.name: result.point for result in run.points}
    units = {}
    for test in design.tests:
        names = [f"{variant}/{test}" for variant in design.variants]
        units[test] = rate.find_shared_unit([points[name] for name in names if name in points])
    return units


def _describe_ranking(design: Design, verdict: Verdict, unit: RateUnit) -> str:
    figure = name_figure(design.rank_by, unit)
    if all(pair.verdict == UNKNOWN for pair in verdict.pairs):
        return "Too little has been measured to compare the variants."
    if not any(pair.is_shown for pair in verdict.pairs):
        widest = max(max(-pair.low, pair.high or 0) for pair in verdict.pairs if pair.low is not None)
        hidden = format_change(widest).lstrip("+-")
        text = f"No difference shown in {figure} over all points; one of up to {hidden} could be hidden."
        shown_count = sum(comparison.is_shown for comparison in verdict.comparisons)
        if shown_count:
            text += f" At single points, {shown_count} of {len(verdict.comparisons)} differ."
        return text
    leaders = [rank.variant for rank in verdict.ranking if rank.rank == 1]
    if len(leaders) == 1:
        return f"{leaders[0]} is the best in {figure}."
    return f"{', '.join(leaders)} lead in {figure}, with no difference shown between them."


def _tabulate_ranks(design: Design, verdict: Verdict, unit: RateUnit) -> Table:
    against_reference = {pair.variant: pair for pair in verdict.pairs if pair.against == design.reference}
    rows = []
    for rank in verdict.ranking:
        pair = against_reference.get(rank.variant)
        cells = _format_comparison(pair) if pair else ["", "", "the reference"]
        rows.append([str(rank.rank), rank.variant, _format_figure(rank.mean, design.rank_by, unit), *cells])
    mean = f"{name_figure(design.rank_by, unit)}, geometric mean"
    return tabulate(("rank", "variant", mean, f"against {design.reference}", "interval", ""), rows, text_columns=2)


def _tabulate_points(design: Design, verdict: Verdict, units: Mapping[str, RateUnit]) -> Table:
    rows = [
        [
            comparison.test,
            name_figure(comparison.figure, units[comparison.test]),
            comparison.variant,
            _format_figure(comparison.before, comparison.figure, units[comparison.test]),
            _format_figure(comparison.after, comparison.figure, units[comparison.test]),
            *_format_comparison(comparison),
        ]
        for comparison in verdict.comparisons
    ]
    header = ("point", "figure", "variant", design.reference, "the variant", "change", "interval", "")
    return tabulate(header, rows, text_columns=3)


def _tabulate_variants(design: Design, releases: Sequence[Release]) -> Table:
    rows = []
    for name, variant in design.variants.items():
        settings = ", ".join(f"{key}: {_format_setting(value)}" for key, value in variant.settings.items())
        cluster = f"{counted(variant.osds, 'OSD')} on {counted(variant.drives, 'drive')}"
        rows.append([name, settings or "as the site", variant.need, cluster, _list_versions(name, releases)])
    header = ("variant", "settings", "needs", "cluster", "Ceph")
    return tabulate(header, rows, text_columns=len(header))


def _tabulate_deviations(design: Design) -> Table:
    """Make a table of the deviations that not all variants have."""
    rows = [
        [name, deviation.key, deviation.paper, deviation.actual, deviation.reason]
        for name, variant in design.variants.items()
        for deviation in variant.deviations
    ]
    header = ("variant", "what", "as written", "this variant", "why")
    return tabulate(header, rows, text_columns=len(header))


def _list_versions(variant: str, releases: Sequence[Release]) -> str:
    """List the numbers of the versions that a variant ran. Ceph writes each as `ceph version 20.2.4 (...)`."""
    numbers: set[str] = set()
    for release in releases:
        if release.variant == variant:
            numbers.update(line.split()[2] for line in release.versions)
    return ", ".join(sorted(numbers))


def _format_comparison(change: Change) -> list[str]:
    """Make the cells of a change, its interval and the verdict on it."""
    size = "" if change.change is None else format_change(change.change)
    interval = "" if change.low is None or change.high is None else format_interval(change.low, change.high)
    if change.verdict != UNKNOWN:
        return [size, interval, change.verdict]
    return [size, interval, "no figure" if change.change is None else "too few rounds"]


def _format_figure(value: float | None, key: Compared, unit: RateUnit) -> str:
    if value is None:
        return ""
    return unit.format_number(value) if key == "iops" else figures.format_latency(value)


def _format_setting(value: object) -> str:
    if value is None:
        return "removed"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
