"""Decides which measurements ran together, and so may be added up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from cephra.errors import CephraError
from cephra.formats.readers.measurement import Measurement, Span

TOGETHER = 0.5
"""Two ran together if so much of the shorter lies within the longer."""
UNKNOWN = "the files do not all say when they ran, so whether they ran together cannot be known"
UNKNOWN_FOR_HOSTS = (
    "the hosts' outputs do not all say when they ran, so whether they ran together cannot be known. "
    "Those are not added up; --together adds them up"
)

Thing = TypeVar("Thing")
Files = Sequence[Sequence[Measurement]]
Sets = list[list[Measurement]]


def overlapping(things: Sequence[Thing], span: Callable[[Thing], Span]) -> list[list[Thing]]:
    """In the order of time. Each joins the set before it if it ran together with the member that ended first."""
    sets: list[list[Thing]] = []
    first_to_end = None
    for thing in sorted(things, key=span):
        if first_to_end and (own := span(thing)).share_with(first_to_end) >= TOGETHER:
            sets[-1].append(thing)
            first_to_end = min(first_to_end, own, key=lambda each: each.end)
        else:
            sets.append([thing])
            first_to_end = span(thing)
    return sets


def sets_of(files: Files, together: bool | None = None) -> tuple[Sets, list[str]]:
    """Return the measurements that add up, and notes. `together` overrules the times."""
    files, notes = _without_copies(files)
    every = [each for file in files for each in file]
    if together is False:
        return [[each] for each in every], notes
    sets = []
    # Rates of a network path never add up with those of storage.
    for is_network in (False, True):
        own = [[each for each in file if (each.rates is not None) == is_network] for file in files]
        own = [file for file in own if file]
        if own and together:
            sets += _declared_together(own)
        elif own:
            sets += _found_together(own, notes)
    if len(files) == 1:
        places = {id(each): place for place, each in enumerate(every)}
        sets.sort(key=lambda own: min(places[id(each)] for each in own))
    return sets, list(dict.fromkeys(notes))


def _declared_together(files: Files) -> Sets:
    """Pair what each file, or each host in a file, measured first, second, and so on."""
    sequences = [sequence for file in files for sequence in _by_label(file)]
    if len(sequences) == 1:
        without_times = [each for each in sequences[0] if not each.span]
        return _by_times([each for each in sequences[0] if each.span]) + ([without_times] if without_times else [])
    if len(set(map(len, sequences))) > 1:
        raise CephraError("--together: the files or hosts hold different numbers of measurements, so cannot be paired")
    return _paired(sequences)


def _found_together(files: Files, notes: list[str]) -> Sets:
    """Add to `notes` what cannot be known."""
    every = [each for file in files for each in file]
    clocks = {each.span.is_utc if each.span else None for each in every}
    if None not in clocks and len(clocks) == 1:
        return _by_times(every)
    if len(files) == 1:
        if len(_by_label(every)) > 1:
            notes.append(UNKNOWN_FOR_HOSTS)
        return _by_times(every)
    if _look_like_clients(files):
        notes.append(f"{UNKNOWN}. They are added up as if they had; --apart keeps them apart")
        return _paired(files)
    notes.append(f"{UNKNOWN}. They are not added up")
    return [[each] for each in every]


def _by_times(measurements: Sequence[Measurement]) -> Sets:
    """Those without a time stay alone, and a host's local time compares only with its like."""
    sets = [[each] for each in measurements if not each.span]
    for is_utc in (True, False):
        sets += overlapping([each for each in measurements if each.span and each.span.is_utc == is_utc], _span)
    return sets


def _by_label(measurements: Sequence[Measurement]) -> Sets:
    by_label: dict[str, list[Measurement]] = {}
    for each in measurements:
        by_label.setdefault(each.label, []).append(each)
    return list(by_label.values())


def _look_like_clients(files: Files) -> bool:
    """Whether each file holds the same workloads in the same order, and no times speak against it."""
    if len(set(map(len, files))) > 1 or any(len(_by_label(file)) > 1 for file in files):
        return False
    return all(_do_the_same(pair) and not _known_apart(pair) for pair in _paired(files))


def _do_the_same(measurements: Sequence[Measurement]) -> bool:
    return len({frozenset(each.workloads) for each in measurements}) == 1


def _span(measurement: Measurement) -> Span:
    assert measurement.span
    return measurement.span


def _paired(files: Files) -> Sets:
    return [list(together) for together in zip(*files, strict=True)]


def _known_apart(measurements: Sequence[Measurement]) -> bool:
    spans = [each.span for each in measurements if each.span]
    clocks = ([span for span in spans if span.is_utc == is_utc] for is_utc in (True, False))
    return any(len(overlapping(own, lambda span: span)) > 1 for own in clocks)


def _without_copies(files: Files) -> tuple[Files, list[str]]:
    """Of two reports of one iperf3 test, the one with fewer notes knows more."""
    best: dict[str, Measurement] = {}
    for each in (each for file in files for each in file):
        if each.identity not in best or len(each.notes) < len(best[each.identity].notes):
            best[each.identity] = each
    kept = [[each for each in file if best[each.identity] is each] for file in files]
    copies = sum(map(len, files)) - len(best)
    return list(filter(None, kept)), ["the same measurement is there more than once, and counts once"] * bool(copies)
