"""Takes off what a mail program, a parallel shell, a logger or grep put before each line.

`st1: ` looks like a key in YAML, and `12:00:00 ` could be anything. So a prefix counts as one only where the typical
start of a known output's line stands behind it at least once.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from cephra.formats.pastes import kinds
from cephra.formats.pastes.framing import PROMPT
from cephra.formats.pastes.kinds import any_of
from cephra.formats.pastes.lines import Line

MOST_LAYERS = 6
"""Of prefixes on one line."""

_QUOTE = re.compile(r" {0,3}(?:(?:>|&gt;) ?)+")
_CLOCK = r"\d\d:\d\d:\d\d([.,]\d{1,9})?( [AP]M)?"
_TIMES = any_of(
    rf"\d{{2,4}}[-/.]\d\d[-/.]\d{{2,4}}[T _]{_CLOCK}(Z| ?[+-]\d\d:?\d\d| UTC)?",
    rf"([A-Z][a-z]{{2}} )?[A-Z][a-z]{{2}} [ \d]?\d {_CLOCK}(( [A-Z]{{3,4}})? 20\d\d(?=[ :\]]))?",
    _CLOCK,
    r"\d{10}(\.\d{1,9})?",
).pattern
_LEVEL = r"(?: +(?:- )?(?:INFO|DEBUG)(?: +-)?(?= )| stdout F)?"
_TIME = re.compile(rf"(?:\[(?:{_TIMES}| *\d+\.\d{{3,9}})\]|(?:{_TIMES})(?=[\s:]|$)){_LEVEL}(?::| \|)?\s?")
_LINE_NUMBER = re.compile(r" {0,6}(?P<number>\d{1,9})(?:[:\t-]|$)")
_LABELS = (
    re.compile(r"(?P<label>[\w.-]+ [\w.@/-]+(?:\[\d+\])):"),  # the journal: st1 fio[4101]:
    re.compile(r"(?P<label>[\w.@/+~=,-]{1,255}):"),  # pdsh, clush, grep
    re.compile(r"\[(?P<label>[\w.@/:,-]{1,255})\](?: out:|<stdout>:|:|(?= )|$)"),  # kubectl, Fabric, mpirun
    re.compile(r"(?P<label>[\w.-]{1,255}) +\|"),  # docker compose
    re.compile(r"(?P<label>[\w.@/-]{1,255})\t"),  # parallel --tag
    re.compile(r"(?P<label>[\w.-]+ [\w.@/-]+):"),  # syslog without a pid: st1 fio:
)
_FIO_JOB = re.compile(r"[^\s:]+: \(groupid=")


class Stream(NamedTuple):
    """Lines that had the same prefix, without it."""

    label: str
    """The host or file that the prefix names, if it names one."""
    lines: list[Line]


def take_off_prefix(lines: Sequence[Line]) -> list[Stream]:
    """Take off the outermost prefix, and sort interleaved lines by it. The list is empty if there is no prefix."""
    streams = _by_quoting(lines) or _without_times(lines) or _without_line_numbers(lines)
    for pattern in _LABELS:
        streams = streams or _by_label(lines, pattern)
    return streams


def _is_typical(text: str) -> bool:
    start = text[:500].lstrip()
    return bool(kinds.TYPICAL_RESULT.match(start) or kinds.TYPICAL_SETTING.match(start))


def _leads_to_output(text: str, layers: int = MOST_LAYERS) -> bool:
    """Whether this is a typical line of an output, perhaps behind further prefixes."""
    if _is_typical(text):
        return True
    if layers:
        for pattern in (_QUOTE, _TIME, _LINE_NUMBER, *_LABELS):
            prefix = pattern.match(text.lstrip())
            if prefix:
                return _leads_to_output(text.lstrip()[prefix.end() :], layers - 1)
    return False


def _by_quoting(lines: Sequence[Line]) -> list[Stream]:
    """Each depth of quoting is a stream, so that a reply in the middle of an output does not cut it in two."""
    by_depth: dict[int, list[Line]] = {}
    for line in lines:
        quote = _QUOTE.match(line.text)
        if quote:
            depth = quote[0].count(">") + quote[0].count("&gt;")
            by_depth.setdefault(depth, []).append(Line(line.number, line.text[quote.end() :]))
        else:
            by_depth.setdefault(0, []).append(line)
    quoted = (line for depth, own in by_depth.items() if depth for line in own)
    if not any(_leads_to_output(line.text) for line in quoted):
        return []
    return [Stream("", own) for own in by_depth.values()]


def _without_times(lines: Sequence[Line]) -> list[Stream]:
    times = [_TIME.match(line.text) for line in lines]
    stripped = []
    is_prefix = False
    for line, time, next_time in zip(lines, times, [*times[1:], None], strict=False):
        if not time or _is_time_of_rados(line.text[time.end() :], next_has_time=bool(next_time)):
            stripped.append(line)
            continue
        rest = line.text[time.end() :]
        stripped.append(Line(line.number, rest))
        is_prefix = is_prefix or _leads_to_output(rest) or bool(PROMPT.match(rest))
    return [Stream("", stripped)] if is_prefix else []


def _is_time_of_rados(rest: str, next_has_time: bool) -> bool:
    """The times that rados bench prints itself tell when it ran, and stay. A logger's only tell when it got a line."""
    return rest.startswith("min lat") or (rest.startswith("Total time run") and not next_has_time)


def _without_line_numbers(lines: Sequence[Line]) -> list[Stream]:
    """Those of `grep -n` and `cat -n`. A number that most lines repeat is a label, such as the rank of a process."""
    stripped, numbers = [], []
    is_prefix = False
    for line in lines:
        prefix = None if _TIME.match(line.text) else _LINE_NUMBER.match(line.text)
        if prefix:
            numbers.append(prefix["number"])
            line = Line(line.number, line.text[prefix.end() :])
            is_prefix = is_prefix or _leads_to_output(line.text)
        stripped.append(line)
    repeats = sum(one == other for one, other in itertools.pairwise(numbers))
    is_counting = repeats <= len(numbers) / 10 and len(set(numbers)) > len(numbers) / 10
    return [Stream("", stripped)] if is_prefix and is_counting else []


def _by_label(lines: Sequence[Line], pattern: re.Pattern[str]) -> list[Stream]:
    prefixes = [None if _TIME.match(line.text) else pattern.match(line.text) for line in lines]
    labels = {prefix["label"] for prefix in prefixes if prefix}
    if not labels:
        return []
    labelled = [_label_and_rest(line, prefix, labels) for line, prefix in zip(lines, prefixes, strict=True)]
    rests: dict[str, list[str]] = {}
    for label, rest in labelled:
        rests.setdefault(label, []).append(rest)
    has_plain_output = any(_is_typical(line.text) for line in lines)
    accepted = {label for label, own in rests.items() if label and _is_label(own, has_plain_output)}
    if not accepted:
        return []
    streams: dict[str, list[Line]] = {}
    for line, (label, rest) in zip(lines, labelled, strict=True):
        if label in accepted:
            streams.setdefault(label, []).append(Line(line.number, rest))
        else:
            streams.setdefault("", []).append(line)
    return [Stream(label, own) for label, own in streams.items()]


def _label_and_rest(line: Line, prefix: re.Match[str] | None, labels: set[str]) -> tuple[str, str]:
    """grep puts a dash in place of the colon before the lines around a match, as in `a.log-  lat (usec): ...`."""
    for dash in re.finditer("-", line.text[:256]):
        label = line.text[: dash.start()]
        if label in labels and re.search(r"\.[a-z]+$|/", label):
            return label, line.text[dash.end() :]
    if prefix:
        return prefix["label"], line.text[prefix.end() :]
    return "", line.text


def _is_label(rests: Sequence[str], has_plain_output: bool) -> bool:
    """Beside lines that have no prefix, a word before a single line is a remark, or part of a fio job's name."""
    if has_plain_output:
        return len(rests) > 1 and any(_leads_to_output(rest) and not _FIO_JOB.match(rest.lstrip()) for rest in rests)
    return any(map(_leads_to_output, rests))
