"""Says in a few lines what has changed between two runs. `compare`, `check` and `trend` all print these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra.blocks import Block, make_titled_list
from cephra.diagnosis.time_spent import KEYS, UNACCOUNTED
from cephra.english import counted, in_words, some_of
from cephra.model.hop import Hop
from cephra.report.documents.changes import format_change
from cephra.report.documents.differences import describe_difference, name_fact, name_places, name_subject
from cephra.stats import iterations
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.figures import format_latency, format_throughput
from cephra.stats.rate import RateUnit
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.types import CounterMoved, Difference, Shift, Side, TimeMoved, WhatChanged

HEADING = "What changed"
EARLIER = "the baseline"
LATER = "this run"
MOST_SHIFTS = 3
MOST_DIFFERENCES = 5
MOST_TIMES = 2
MOST_COUNTERS = 3
MOST_FAULTS = 3
MOST_UNKNOWN = 6
HOP_NAMES = {
    KEYS[Hop.CLIENT]: "the client",
    KEYS[Hop.SERVICE]: "the gateway or file server",
    KEYS[Hop.WIRE]: "the network",
    KEYS[Hop.MESSENGER]: "the OSDs' messengers",
    KEYS[Hop.OSD_QUEUE]: "the OSDs' queues",
    KEYS[Hop.OSD]: "the OSDs' own work",
    KEYS[Hop.REPLICAS]: "the wait for replicas",
    KEYS[Hop.STORE_THROTTLE]: "BlueStore's throttles",
    KEYS[Hop.DRIVE]: "the drives",
    UNACCOUNTED: "a hop that no counter covers",
}
SYMPTOMS = (topics.HEALTH.key, topics.FULLNESS.key, topics.OSD_STATE.key, topics.CLUSTER.key)
"""The differences that nobody can simply set back."""


def show_change(
    what: WhatChanged,
    earlier: str = EARLIER,
    later: str = LATER,
    with_figures: bool = True,
) -> list[Block]:
    """Return the lines of `list_lines` under their heading."""
    return make_titled_list(HEADING, list_lines(what, earlier, later, with_figures))


def list_lines(what: WhatChanged, earlier: str = EARLIER, later: str = LATER, with_figures: bool = True) -> list[str]:
    """Say which workloads have changed, what differs in the cluster, where the time went, and what is not known.

    `earlier` and `later` are what the runs are called.
    """
    names: dict[Side, str] = {"earlier": earlier, "later": later}
    lines = list(_describe_shifts(what["shifts"], later)) if with_figures else []
    lines += _describe_differences(what, earlier, later)
    lines += _describe_times(what["time"])
    lines += _describe_counters(what)
    lines += _describe_faults(what, names)
    lines += _describe_unknown(what, names)
    return lines


def list_noted(what: WhatChanged) -> list[Difference]:
    """List the differences that are of note, the suspects first."""
    return [difference for difference in what["differences"] if not difference["dismissed"]]


def name_next_step(what: WhatChanged) -> str:
    """Say in one sentence what to do about a loss of the later run."""
    changeable = [difference for difference in list_noted(what) if difference["topic"] not in SYMPTOMS]
    has_new_fault = any(fault["only_in"] == "later" for fault in what["faults"])
    diagnose = f"`cephra diagnose {what['later']}`"
    if changeable and changeable[0]["is_suspect"]:
        return f"Set this back unless it is meant, and run again: {name_subject(changeable[0])}."
    if has_new_fault:
        return f"Mend the fault that only the slower run has. {diagnose} gives its evidence and the mend."
    if len(changeable) == 1:
        return f"Look at the one change that is on record: {name_subject(changeable[0])}."
    if changeable:
        return f"Try the differences one at a time, and this first: {name_subject(changeable[0])}."
    return f"Run it again, to see whether the loss lasts. {diagnose} says what limited it."


def describe_figures(shift: Shift) -> str:
    """Give a change with both figures, like `8,206 to 598 IOPS (-93%)` or `p99 2 ms to 9 ms (+350%)`."""
    change = format_change(shift["change"])
    if shift["figure"] == "iops":
        unit = RateUnit(shift["unit"], shift["per_operation"])
        return f"{unit.format_number(shift['before'])} to {unit.format(shift['after'])} ({change})"
    latencies = f"{format_latency(shift['before'])} to {format_latency(shift['after'])}"
    return f"{FIGURE_NAMES[shift['figure']]} {latencies} ({change})"


def _describe_shifts(shifts: Sequence[Shift], later: str) -> Iterator[str]:
    for shift in shifts[:MOST_SHIFTS]:
        more = f", and at {counted(shift['points'] - 1, 'more point')}" if shift["points"] > 1 else ""
        label = _name_direction(shift).capitalize()
        yield f"{label} in {later}: {shift['point']}, {describe_figures(shift)}{more}."
    for direction, rest in iterations.group_by(shifts[MOST_SHIFTS:], _name_direction).items():
        listed = some_of([_describe_briefly(shift) for shift in rest])
        yield f"Also {direction}: {listed}."


def _name_direction(shift: Shift) -> str:
    direction = "slower" if shift["direction"] == "worse" else "faster"
    return direction if shift["is_shown"] else f"perhaps {direction}"


def _describe_briefly(shift: Shift) -> str:
    figure = "" if shift["figure"] == "iops" else f"{FIGURE_NAMES[shift['figure']]} "
    return f"{shift['workload']} ({figure}{format_change(shift['change'])})"


def _describe_differences(what: WhatChanged, earlier: str, later: str) -> Iterator[str]:
    noted = list_noted(what)
    for difference in noted[:MOST_DIFFERENCES]:
        label = "Suspect" if difference["is_suspect"] else "Differs"
        yield f"{label}: {describe_difference(difference, earlier, later)}."
    rest = noted[MOST_DIFFERENCES:]
    if rest:
        # The few lines must not hide that the health has changed.
        rest.sort(key=lambda difference: difference["topic"] != topics.HEALTH.key)
        listed = some_of([name_fact(difference) for difference in rest])
        yield f"Also different: {listed}. `cephra compare {what['earlier']} {what['later']} --all` lists all."
    if not noted:
        yield "Nothing of note differs in what both runs have recorded of the cluster and its settings."
    if what["mixed_baseline"]:
        yield f"The baseline's own runs differ in {in_words(what['mixed_baseline'])}. The newest is compared here."


def _describe_times(moves: Sequence[TimeMoved]) -> Iterator[str]:
    """Describe the point that has changed most, and another if its time went elsewhere."""
    by_hop = iterations.group_by(moves, lambda move: move["hops"][0])
    for move, *_ in list(by_hop.values())[:MOST_TIMES]:
        change_s = sum(move["after_s"].values()) - sum(move["before_s"].values())
        amount = f"{format_latency(abs(change_s))} {'higher' if change_s > 0 else 'lower'}"
        hops = in_words([_describe_hop(move, key) for key in move["hops"]])
        yield f"Time: the mean latency of {move['point']} is {amount}, above all in {hops}."


def _describe_hop(move: TimeMoved, key: str) -> str:
    return f"{HOP_NAMES[key]} ({format_latency(move['before_s'][key])} to {format_latency(move['after_s'][key])})"


def _describe_counters(what: WhatChanged) -> Iterator[str]:
    """Describe the counters of the point that has changed most. Another point's may have another cause."""
    points = [entry["point"] for entry in what["time"] or what["shifts"] or what["counters"]]
    moves = [move for move in what["counters"] if move["point"] == points[0]]
    if moves:
        yield f"Counters in {points[0]}: {'; '.join(map(_describe_counter, moves[:MOST_COUNTERS]))}."


def _describe_counter(move: CounterMoved) -> str:
    figures = f"{_format_counter(move['before'], move['unit'])} to {_format_counter(move['after'], move['unit'])}"
    places = f" on {name_places(move['part'], move['where'], move['compared'])}" if move["part"] else ""
    return f"{move['name']} {figures}{places}"


def _format_counter(value: float, unit: str) -> str:
    if unit == "s":
        return format_latency(round(value, 7))
    if unit == "share":
        return f"{value:.0%}" if value >= 0.1 else f"{value:.1%}"
    if unit == "bytes_per_s":
        return format_throughput(value)
    return f"{value:,.1f} {unit}".strip() if value >= 1 else f"{value:.2f} {unit}".strip()


def _describe_faults(what: WhatChanged, names: dict[Side, str]) -> Iterator[str]:
    for fault in what["faults"][:MOST_FAULTS]:
        about = ", ".join([fault["sureness"], *([some_of(fault["where"])] if fault["where"] else [])])
        yield f"Fault only in {names[fault['only_in']]}: {fault['summary']} ({about})."
    rest = what["faults"][MOST_FAULTS:]
    if rest:
        yield f"Only one of the runs has {counted(len(rest), 'more fault')}, which `cephra diagnose` lists."


def _describe_unknown(what: WhatChanged, names: dict[Side, str]) -> Iterator[str]:
    by_runs = iterations.group_by(what["unknown"], lambda unknown: tuple(unknown["lacking_in"]))
    parts = []
    for sides, entries in by_runs.items():
        subjects = [
            f"{entry['what']} on {some_of(entry['where'], 2)}" if entry["where"] else entry["what"] for entry in entries
        ]
        if not sides:
            reason = "without a point in common"
        elif len(sides) == 1:
            reason = f"not recorded in {names[sides[0]]}"
        else:
            reason = "not recorded in either run"
        parts.append(f"{in_words(subjects, MOST_UNKNOWN)} ({reason})")
    if parts:
        yield f"Unknown: {'; '.join(parts)}."
