"""Decides which measurements ran together, and so may be added up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from cephra.errors import CephraError
from cephra.formats.readers.measurement import Measurement, Span

MIN_OVERLAP = 0.5
"""Two measurements ran together if this share of the shorter lies within the longer."""
UNKNOWN_TIMES_NOTE = "the files do not all say when they ran, so whether they ran together cannot be known"
UNKNOWN_HOST_TIMES_NOTE = (
    "the hosts' outputs do not all say when they ran, so whether they ran together cannot be known. "
    "Those are not added up; --together adds them up"
)

Item = TypeVar("Item")
Files = Sequence[Sequence[Measurement]]
"""The measurements of each file."""
Sets = list[list[Measurement]]
"""Sets of measurements that are added up."""


def group_overlapping(items: Sequence[Item], get_span: Callable[[Item], Span]) -> list[list[Item]]:
    """Return the sets of items that ran together, in the order of time.

    An item joins the set before it if it ran together with the member that ended first.
    """
    sets: list[list[Item]] = []
    first_to_end: Span | None = None
    for item in sorted(items, key=get_span):
        span = get_span(item)
        if first_to_end and span.measure_overlap(first_to_end) >= MIN_OVERLAP:
            sets[-1].append(item)
            if span.end < first_to_end.end:
                first_to_end = span
        else:
            sets.append([item])
            first_to_end = span
    return sets


def group_measurements(files: Files, together: bool | None = None) -> tuple[Sets, list[str]]:
    """Return the sets of measurements that add up, and notes. `together` overrules the times."""
    files, notes = _drop_copies(files)
    measurements = _flatten(files)
    if together is False:
        return _keep_apart(measurements), notes
    sets = []
    # Rates of a network path never add up with those of storage.
    for is_network in (False, True):
        selected_files = _select_kind(files, is_network)
        if not selected_files:
            continue
        if together:
            sets += _group_as_declared(selected_files)
        else:
            inferred_sets, doubts = _group_by_evidence(selected_files)
            sets += inferred_sets
            notes += doubts
    if len(files) == 1:
        positions = {id(measurement): position for position, measurement in enumerate(measurements)}
        sets.sort(key=lambda members: min(positions[id(member)] for member in members))
    return sets, list(dict.fromkeys(notes))


def _select_kind(files: Files, is_network: bool) -> Files:
    """Keep only the measurements of networks, or only those of storage, and only the files that have some."""
    selected_files = []
    for file in files:
        selected = [measurement for measurement in file if (measurement.rates is not None) == is_network]
        if selected:
            selected_files.append(selected)
    return selected_files


def _group_as_declared(files: Files) -> Sets:
    """Follow --together: pair what each file, or each host in a file, measured first, second, and so on."""
    sequences = []
    for file in files:
        sequences += _group_by_label(file)
    if len(sequences) == 1:
        sets = _group_by_times([measurement for measurement in sequences[0] if measurement.span])
        without_times = [measurement for measurement in sequences[0] if not measurement.span]
        if without_times:
            sets.append(without_times)
        return sets
    if not _have_equal_lengths(sequences):
        raise CephraError("--together: the files or hosts hold different numbers of measurements, so cannot be paired")
    return _pair_by_position(sequences)


def _group_by_evidence(files: Files) -> tuple[Sets, list[str]]:
    """Group measurements by their times, or else by their workloads. Return notes on what cannot be known too."""
    measurements = _flatten(files)
    spans = _list_spans(measurements)
    clocks = {span.is_utc for span in spans}
    if len(spans) == len(measurements) and len(clocks) == 1:
        return _group_by_times(measurements), []
    if len(files) == 1:
        notes = []
        if len(_group_by_label(measurements)) > 1:
            notes.append(UNKNOWN_HOST_TIMES_NOTE)
        return _group_by_times(measurements), notes
    if _look_like_clients(files):
        return _pair_by_position(files), [
            f"{UNKNOWN_TIMES_NOTE}. They are added up as if they had; --apart keeps them apart"
        ]
    return _keep_apart(measurements), [f"{UNKNOWN_TIMES_NOTE}. They are not added up"]


def _group_by_times(measurements: Sequence[Measurement]) -> Sets:
    """Group overlapping measurements. One without a time stays alone, and local times are not compared with UTC."""
    sets = _keep_apart([measurement for measurement in measurements if not measurement.span])
    sets += _group_on_clock(measurements, is_utc=True)
    sets += _group_on_clock(measurements, is_utc=False)
    return sets


def _group_on_clock(measurements: Sequence[Measurement], is_utc: bool) -> Sets:
    """Group the measurements whose times are in UTC, or those whose times are local."""
    timed = []
    for measurement in measurements:
        if measurement.span and measurement.span.is_utc == is_utc:
            timed.append((measurement.span, measurement))
    sets = []
    for members in group_overlapping(timed, get_span=lambda pair: pair[0]):
        sets.append([measurement for _, measurement in members])
    return sets


def _group_by_label(measurements: Sequence[Measurement]) -> Sets:
    by_label: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        by_label.setdefault(measurement.label, []).append(measurement)
    return list(by_label.values())


def _look_like_clients(files: Files) -> bool:
    """Tell whether each file holds the same workloads in the same order, and no times speak against it."""
    if not _have_equal_lengths(files):
        return False
    if any(len(_group_by_label(file)) > 1 for file in files):
        return False
    return all(_have_same_workloads(members) and not _ran_apart(members) for members in _pair_by_position(files))


def _have_same_workloads(measurements: Sequence[Measurement]) -> bool:
    return len({frozenset(measurement.workloads) for measurement in measurements}) == 1


def _have_equal_lengths(files: Files) -> bool:
    return len({len(file) for file in files}) <= 1


def _list_spans(measurements: Sequence[Measurement]) -> list[Span]:
    return [measurement.span for measurement in measurements if measurement.span]


def _flatten(files: Files) -> list[Measurement]:
    return [measurement for file in files for measurement in file]


def _keep_apart(measurements: Sequence[Measurement]) -> Sets:
    return [[measurement] for measurement in measurements]


def _pair_by_position(files: Files) -> Sets:
    return [list(together) for together in zip(*files, strict=True)]


def _ran_apart(measurements: Sequence[Measurement]) -> bool:
    """Tell whether the times prove that some of the measurements did not run together."""
    return any(len(_group_on_clock(measurements, is_utc)) > 1 for is_utc in (True, False))


def _drop_copies(files: Files) -> tuple[Files, list[str]]:
    """Keep one copy of each measurement, and return a note if there were more.

    Of two reports of one iperf3 test, the one with fewer notes knows more.
    """
    measurements = _flatten(files)
    best_copies: dict[str, Measurement] = {}
    for measurement in measurements:
        best = best_copies.get(measurement.identity)
        if best is None or len(measurement.notes) < len(best.notes):
            best_copies[measurement.identity] = measurement
    kept_files = []
    for file in files:
        kept = [measurement for measurement in file if best_copies[measurement.identity] is measurement]
        if kept:
            kept_files.append(kept)
    notes = []
    if len(best_copies) < len(measurements):
        notes.append("the same measurement is there more than once, and counts once")
    return kept_files, notes
