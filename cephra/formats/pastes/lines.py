"""A paste's lines, each of which keeps the number that it has in the file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cephra.errors import CephraError

MOST_LINES = 2_000_000

_TERMINAL_CODE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and moves of the cursor
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # a window's title
    r"|\x1b\(B"
)
_BEFORE_UNINDENTED_LINE = re.compile(r"\n(?![ \t])")


class TooManyLines(CephraError):
    """The paste would take minutes to split."""


class Line(NamedTuple):
    number: int
    text: str
    """A plain, indented JSON document is one `Line`. It needs no cleaning, and may have millions of lines."""

    @property
    def is_document(self) -> bool:
        return "\n" in self.text

    @property
    def is_blank(self) -> bool:
        return not self.text or self.text.isspace()


def numbered_lines(text: str) -> list[Line]:
    """Return the lines of `text`, without their line endings and a terminal's codes."""
    text = _TERMINAL_CODE.sub("", text)
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    lines: list[Line] = []
    start, number = 0, 1
    while start < len(text):
        if len(lines) == MOST_LINES:
            raise TooManyLines(f"has more than {MOST_LINES:,} lines outside of JSON documents, the limit")
        end = _end_of_line(text, start)
        # A file that was saved on Windows keeps its byte order mark when `cat` puts it behind another.
        lines.append(Line(number, text[start:end].strip("\r\ufeff")))
        number += text.count("\n", start, end) + 1
        start = end + 1
    return lines


def _end_of_line(text: str, start: int) -> int:
    if text.startswith("{\n", start):
        body_end = _BEFORE_UNINDENTED_LINE.search(text, start)
        if body_end and text[body_end.end() : body_end.end() + 2] in ("}", "}\n"):
            return body_end.end() + 1
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def indentation(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def dedented(lines: Sequence[Line]) -> list[Line]:
    """Take off the indentation that all lines have."""
    width = min((indentation(line.text) for line in lines if not line.is_blank), default=0)
    if not width:
        return list(lines)
    return [Line(line.number, line.text[width:]) for line in lines]


def ranges(lines: Iterable[Line]) -> list[tuple[int, int]]:
    """Return the first and last number of each unbroken stretch. Blank lines neither begin, end nor break one."""
    found: list[tuple[int, int]] = []
    reached = -1
    for line in sorted(lines, key=lambda line: line.number):
        last = line.number + line.text.count("\n")
        is_unbroken = line.number <= reached + 1
        if line.is_blank:
            reached = last if is_unbroken else reached
            continue
        first = found.pop()[0] if is_unbroken else line.number
        found.append((first, last))
        reached = last
    return found


def ranges_text(stretches: Sequence[tuple[int, int]]) -> str:
    """Return `line 3`, or `lines 1-4, 9`."""
    words = [str(first) if first == last else f"{first}-{last}" for first, last in stretches]
    if len(words) == 1 and "-" not in words[0]:
        return f"line {words[0]}"
    return f"lines {', '.join(words)}"
