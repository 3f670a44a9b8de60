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
from cephra.formats.pastes.kinds import compile_any
from cephra.formats.pastes.lines import Line

MAX_LAYERS = 6
"""The most prefixes that one line can have."""
MAX_LABEL_LENGTH = 255
LINES_PER_REPEATED_NUMBER = 10
"""Numbers count lines if at most one in so many repeats the one before, and more than one in so many is distinct."""

_QUOTE = re.compile(r" {0,3}(?:(?:>|&gt;) ?)+")
_CLOCK = r"\d\d:\d\d:\d\d([.,]\d{1,9})?( [AP]M)?"
_TIMES = compile_any(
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
_FILE_NAME = re.compile(r"\.[a-z]+$|/")
_FIO_JOB = re.compile(r"[^\s:]+: \(groupid=")


class Stream(NamedTuple):
    """Lines that had the same prefix, without it."""

    label: str
    """The host or file that the prefix names, if it names one."""
    lines: list[Line]


def take_off_prefix(lines: Sequence[Line]) -> list[Stream]:
    """Take off the outermost prefix, and sort interleaved lines by it. The list is empty if there is no prefix."""
    streams = _strip_quoting(lines) or _strip_times(lines) or _strip_line_numbers(lines)
    if streams:
        return streams
    for pattern in _LABELS:
        streams = _strip_labels(lines, pattern)
        if streams:
            return streams
    return []


def _is_typical(text: str) -> bool:
    """Tell whether `text` begins as a typical line of a known output does."""
    start = text[: kinds.TELLING_CHARACTERS].lstrip()
    return bool(kinds.TYPICAL_RESULT.match(start) or kinds.TYPICAL_SETTING.match(start))


def _leads_to_output(text: str, layers_left: int = MAX_LAYERS) -> bool:
    """Tell whether this is a typical line of an output, perhaps behind further prefixes."""
    if _is_typical(text):
        return True
    if not layers_left:
        return False
    text = text.lstrip()
    for pattern in (_QUOTE, _TIME, _LINE_NUMBER, *_LABELS):
        prefix = pattern.match(text)
        if prefix:
            return _leads_to_output(text[prefix.end() :], layers_left - 1)
    return False


def _strip_quoting(lines: Sequence[Line]) -> list[Stream]:
    """Take off a mail's `> `.

    Each depth of quoting is a stream, so that a reply in the middle of an output does not cut it in two.
    """
    by_depth: dict[int, list[Line]] = {}
    quoted_texts = []
    for line in lines:
        quote = _QUOTE.match(line.text)
        if quote:
            depth = quote[0].count(">") + quote[0].count("&gt;")
            text = line.text[quote.end() :]
            by_depth.setdefault(depth, []).append(Line(line.number, text))
            quoted_texts.append(text)
        else:
            by_depth.setdefault(0, []).append(line)
    if not any(_leads_to_output(text) for text in quoted_texts):
        return []
    return [Stream("", stream_lines) for stream_lines in by_depth.values()]


def _strip_times(lines: Sequence[Line]) -> list[Stream]:
    """Take off a logger's timestamps."""
    times = [_TIME.match(line.text) for line in lines]
    next_times = [*times[1:], None]
    stripped = []
    is_prefix = False
    for line, time, next_time in zip(lines, times, next_times, strict=False):
        if not time or _is_time_of_rados(line.text[time.end() :], next_has_time=bool(next_time)):
            stripped.append(line)
            continue
        rest = line.text[time.end() :]
        stripped.append(Line(line.number, rest))
        is_prefix = is_prefix or _leads_to_output(rest) or bool(PROMPT.match(rest))
    return [Stream("", stripped)] if is_prefix else []


def _is_time_of_rados(rest: str, next_has_time: bool) -> bool:
    """Tell whether rados bench itself printed the time before `rest`.

    Such times tell when it ran, and stay. A logger's only tell when it got a line.
    """
    return rest.startswith("min lat") or (rest.startswith("Total time run") and not next_has_time)


def _strip_line_numbers(lines: Sequence[Line]) -> list[Stream]:
    """Take off the line numbers of `grep -n` and `cat -n`.

    A number that most lines repeat is a label instead, such as the rank of a process.
    """
    stripped = []
    numbers = []
    is_prefix = False
    for line in lines:
        prefix = _match_unless_time(_LINE_NUMBER, line)
        if prefix:
            numbers.append(prefix["number"])
            line = Line(line.number, line.text[prefix.end() :])
            is_prefix = is_prefix or _leads_to_output(line.text)
        stripped.append(line)
    repeats = [number for previous, number in itertools.pairwise(numbers) if number == previous]
    threshold = len(numbers) / LINES_PER_REPEATED_NUMBER
    is_counting = len(repeats) <= threshold and len(set(numbers)) > threshold
    return [Stream("", stripped)] if is_prefix and is_counting else []


def _match_unless_time(pattern: re.Pattern[str], line: Line) -> re.Match[str] | None:
    """Match a prefix, unless the line begins with a time, whose hour would pass for a number or a label."""
    if _TIME.match(line.text):
        return None
    return pattern.match(line.text)


def _strip_labels(lines: Sequence[Line], pattern: re.Pattern[str]) -> list[Stream]:
    """Take off the names of hosts or files that `pattern` matches, and return a stream for each."""
    prefixes = [_match_unless_time(pattern, line) for line in lines]
    candidates = {prefix["label"] for prefix in prefixes if prefix}
    if not candidates:
        return []
    labelled = [_split_off_label(line, prefix, candidates) for line, prefix in zip(lines, prefixes, strict=True)]
    texts_by_label: dict[str, list[str]] = {}
    for label, text in labelled:
        texts_by_label.setdefault(label, []).append(text)
    has_plain_output = any(_is_typical(line.text) for line in lines)
    accepted = {label for label, texts in texts_by_label.items() if label and _is_label(texts, has_plain_output)}
    if not accepted:
        return []
    streams: dict[str, list[Line]] = {}
    for line, (label, text) in zip(lines, labelled, strict=True):
        if label in accepted:
            streams.setdefault(label, []).append(Line(line.number, text))
        else:
            streams.setdefault("", []).append(line)
    return [Stream(label, stream_lines) for label, stream_lines in streams.items()]


def _split_off_label(line: Line, prefix: re.Match[str] | None, labels: set[str]) -> tuple[str, str]:
    """Return a line's label, which may be empty, and the rest of the line.

    grep puts a dash in place of the colon before the lines around a match, as in `a.log-  lat (usec): ...`.
    """
    for dash in re.finditer("-", line.text[: MAX_LABEL_LENGTH + 1]):
        label = line.text[: dash.start()]
        if label in labels and _FILE_NAME.search(label):
            return label, line.text[dash.end() :]
    if prefix:
        return prefix["label"], line.text[prefix.end() :]
    return "", line.text


def _is_label(texts: Sequence[str], has_plain_output: bool) -> bool:
    """Tell from the texts that stand behind a word whether it names a host or a file.

    Beside lines that have no prefix, a word before a single line is a remark, or part of a fio job's name.
    """
    if not has_plain_output:
        return any(_leads_to_output(text) for text in texts)
    if len(texts) <= 1:
        return False
    return any(_leads_to_output(text) and not _FIO_JOB.match(text.lstrip()) for text in texts)
