"""The report's chapters on failure tests."""

from __future__ import annotations

from cephra.blocks import Block, Heading, Paragraph, Table, tabulate, under_heading
from cephra.english import counted, some_of
from cephra.model.figures import DIRECTIONS, Percentile, name_figure
from cephra.model.results import FailureResult, Phase, Rolling
from cephra.stats import figures, iterations, rate
from cephra.studies.bench import RunResults
from cephra.studies.failure.chart import draw_timeline
from cephra.studies.failure.planned import read_failure
from cephra.studies.failure.summary import SHORTEST_PAUSE_S, format_wait
from cephra.studies.study import MOST_CHARTS
from cephra.studies.titles import name_iteration
from cephra.tools.results import add_both_ways, count_needed_ios
from cephra.units import format_time

TAILS: tuple[Percentile, ...] = ("lat_p99_s", "lat_p999_s")


def show_failures(run: RunResults) -> list[Block]:
    """Show what happened in each valid failure test, second by second and phase by phase."""
    blocks: list[Block] = []
    for index, result in enumerate(iterations.select_valid(run.failures)):
        name = name_iteration(result, run.failures)
        blocks += [Heading(name, 2), Paragraph(_describe_events(result))]
        if index < MOST_CHARTS:
            blocks.append(draw_timeline(result, name))
        blocks.append(_tabulate_phases(result))
        if result.rolling:
            blocks.append(_tabulate_turns(result, result.rolling))
    return under_heading(Heading("Under failure"), *blocks)


def show_profiles(run: RunResults) -> list[Block]:
    """Set side by side the failure tests that differ only in their mClock profile."""
    rows_by_test: dict[str, list[list[str]]] = {}
    for result in iterations.select_valid(run.failures):
        profile = read_failure(result.point).mclock_profile
        if profile:
            clean = "never" if result.clean_s is None else _format_time(result.clean_s)
            row = [profile, str(result.iteration), clean, *_format_recovery(result)]
            rows_by_test.setdefault(result.name.removesuffix(f" {profile}"), []).append(row)
    header = ("profile", "iteration", "clean after", "rate meanwhile", "of before", "p99 meanwhile")
    blocks: list[Block] = []
    for name, rows in rows_by_test.items():
        blocks += [Heading(name, 2), tabulate(header, rows)]
    return under_heading(Heading("Recovery under each mClock profile"), *blocks)


def _format_time(seconds: float) -> str:
    return format_time(round(seconds))


def _describe_events(result: FailureResult) -> str:
    if result.rolling:
        text = _describe_turns(result, result.rolling)
    else:
        text = _describe_outage(result)
    # This figure goes by the tools' reports, one a second. It is given only where it tells more than the phases do.
    longest_wait_s = max((phase.longest_wait_s or 0 for phase in result.phases.values() if phase), default=0)
    if result.longest_pause_s and result.longest_pause_s > longest_wait_s + SHORTEST_PAUSE_S:
        text += f" A load host completed no I/O for {result.longest_pause_s:.0f} s."
    if result.point.rate_iops:
        asked = rate.find_operation_unit(result.point).format(result.point.rate_iops * result.point.clients)
        text += f" The clients asked for {asked}."
    return text


def _describe_turns(result: FailureResult, rolling: Rolling) -> str:
    osds = counted(sum(len(turn.osds) for turn in rolling.turns), "OSD")
    hosts = counted(len(rolling.turns), "host")
    text = f"Restarted {osds} on {hosts}, one host at a time, in {_format_time(rolling.turns[-1].events_s['up'])}."
    if rolling.hosts_left:
        text += f" It DID NOT FINISH, and left out {some_of(rolling.hosts_left)}: {rolling.unfinished}."
    return f"{text} From the last order to start: {_describe_clean(result)}."


def _describe_clean(result: FailureResult) -> str:
    if result.clean_s is None:
        return f"NOT clean within {format_time(read_failure(result.point).max_recovery_s)}"
    return f"clean after {_format_time(result.clean_s)}"


def _describe_outage(result: FailureResult) -> str:
    failure = read_failure(result.point)
    events = result.events_s
    clean = _describe_clean(result)
    verb = "Killed" if failure.kill else "Stopped"
    text = f"{verb} {', '.join(result.stopped.osds)} on {result.stopped.host}"
    if "out" in events:
        text += f", marked out {_format_time(events['out'])} later. From then: {clean}."
    else:
        starting_s = events["up"] - events["start"]
        text += f" for {_format_time(events['start'])}."
        text += f" From the order to start: up after {_format_time(starting_s)}, {clean}."
    if result.redundant_s:
        text += f" Data lacked copies for {_format_time(result.redundant_s)}."
    return text


def _tabulate_phases(result: FailureResult) -> Table:
    rows = [[name, *_format_phase(result, phase)] for name, phase in result.phases.items() if phase]
    return tabulate(("phase", *_name_columns(result)), rows)


def _tabulate_turns(result: FailureResult, rolling: Rolling) -> Table:
    rows = []
    for turn in rolling.turns:
        rows += [[turn.host, name, *_format_phase(result, phase)] for name, phase in turn.phases.items() if phase]
    return tabulate(("host", "phase", *_name_columns(result)), rows)


def _name_columns(result: FailureResult) -> list[str]:
    unit = rate.find_rate_unit(result.point)
    tails = [f"{direction} {name_figure(key)}" for direction in DIRECTIONS for key in TAILS]
    return ["time", "longest pause", unit.name, "of before", "worst second", "mean", *tails]


def _format_phase(result: FailureResult, phase: Phase) -> list[str]:
    unit = rate.find_rate_unit(result.point)
    before = result.phases["before"]
    return [
        format_time(phase.seconds),
        format_wait(phase.longest_wait_s) if phase.longest_wait_s else "",
        unit.format_number(phase.iops),
        f"{phase.iops / before.iops:.0%}" if before and before.iops else "",
        unit.format_number(phase.lowest_iops),
        figures.format_latency(add_both_ways(phase.flows).get("lat_mean_s")),
        *_format_tails(result, phase),
    ]


def _format_tails(result: FailureResult, phase: Phase) -> list[str]:
    """Make a phase's cells of tail latency. They are blank for a direction that the load does not have."""
    cells = []
    for direction in DIRECTIONS:
        rates = phase.directions.get(direction, {})
        for key in TAILS:
            if direction not in result.directions:
                cells.append("")
            elif rates.get("iops", 0) * phase.seconds < count_needed_ios(key):
                cells.append("too few I/Os")
            else:
                cells.append(figures.format_latency(rates.get(key)))
    return cells


def _format_recovery(result: FailureResult) -> list[str]:
    """Make the cells of the IOPS during recovery, their share of those before, and the p99 of the slower direction."""
    before = result.phases["before"]
    recovery = result.phases["recovery"]
    if not (before and before.iops and recovery):
        return ["", "", ""]
    p99_s = max((rates["lat_p99_s"] or 0 for rates in recovery.directions.values()), default=None)
    meanwhile = rate.format_rate(result.point, recovery.iops)
    return [meanwhile, f"{recovery.iops / before.iops:.0%}", figures.format_latency(p99_s)]
