"""Decides which measurements ran together, and so may be added up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from cephra.errors import CephraError
from cephra.readers.measurement import Measurement, Span

TOGETHER = 0.5
"""Two ran together if so much of the shorter lies within the longer."""
UNKNOWN = "the files do not all say when they ran, so whether they ran together cannot be known"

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
    """The measurements that add up, and notes. `together` overrules the files' times."""
    files, notes = _without_copies(files)
    every = [each for file in files for each in file]
    same_length = len(set(map(len, files))) == 1
    if together and not same_length:
        raise CephraError("--together: the files hold different numbers of measurements, so cannot be paired")
    if together is not None:
        return _paired(files) if together else [[each] for each in every], notes
    if all(each.span for each in every) and len({_span(each).is_utc for each in every}) == 1:
        sets = overlapping(every, _span)
        if len(files) == 1:
            places = {id(each): place for place, each in enumerate(every)}
            sets.sort(key=lambda together: min(places[id(each)] for each in together))
        return sets, notes
    if len(files) == 1:
        return [[each] for each in every], notes
    if same_length and not any(map(_known_apart, _paired(files))):
        return _paired(files), [*notes, f"{UNKNOWN}. They are added up as if they had; --apart keeps them apart"]
    return [[each] for each in every], [*notes, f"{UNKNOWN}. They are not added up"]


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
