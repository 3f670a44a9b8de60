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
    r"|\x1b\(B"  # the switch back to ASCII
)
_BYTE_ORDER_MARK = "\ufeff"
_BEFORE_UNINDENTED_LINE = re.compile(r"\n(?![ \t])")


class TooManyLines(CephraError):
    """The paste would take minutes to split."""


class Line(NamedTuple):
    """A line of a paste, with its number in the file."""

    number: int
    text: str
    """A plain, indented JSON document is one `Line`. It needs no cleaning, and may have millions of lines."""

    @property
    def is_document(self) -> bool:
        return "\n" in self.text

    @property
    def is_blank(self) -> bool:
        return not self.text or self.text.isspace()


def number_lines(text: str) -> list[Line]:
    """Return the lines of `text`, without their line endings and a terminal's codes."""
    text = _TERMINAL_CODE.sub("", text)
    line_ending = "\r\n" if "\n" in text else "\r"
    text = text.replace(line_ending, "\n")
    lines: list[Line] = []
    start = 0
    number = 1
    while start < len(text):
        if len(lines) == MOST_LINES:
            raise TooManyLines(f"has more than {MOST_LINES:,} lines outside of JSON documents, the limit")
        end = _find_end_of_line(text, start)
        # A file that was saved on Windows keeps its byte order mark when `cat` puts it behind another.
        lines.append(Line(number, text[start:end].strip(f"\r{_BYTE_ORDER_MARK}")))
        number += text.count("\n", start, end) + 1
        start = end + 1
    return lines


def _find_end_of_line(text: str, start: int) -> int:
    """Return where the line at `start` ends, or where the indented JSON document that begins there does."""
    if text.startswith("{\n", start):
        end_of_body = _BEFORE_UNINDENTED_LINE.search(text, start)
        if end_of_body:
            last_line = end_of_body.end()
            if text[last_line : last_line + 2] in ("}", "}\n"):
                return last_line + 1
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def split_line(number: int, text: str, separator: str) -> list[Line]:
    """Return the lines that one line of the file holds. They all get its number."""
    return [Line(number, part) for part in text.split(separator)]


def count_indentation(text: str) -> int:
    """Return the number of spaces and tabs that `text` begins with."""
    return len(text) - len(text.lstrip(" \t"))


def dedent(lines: Sequence[Line]) -> list[Line]:
    """Take off the indentation that all lines have."""
    width = min((count_indentation(line.text) for line in lines if not line.is_blank), default=0)
    if not width:
        return list(lines)
    return [Line(line.number, line.text[width:]) for line in lines]


def find_ranges(lines: Iterable[Line]) -> list[tuple[int, int]]:
    """Return the first and last number of each unbroken range. Blank lines neither begin, end nor break one."""
    line_ranges: list[tuple[int, int]] = []
    last_number_seen = -1
    for line in sorted(lines, key=lambda line: line.number):
        last = line.number + line.text.count("\n")
        is_unbroken = line.number <= last_number_seen + 1
        if line.is_blank:
            if is_unbroken:
                last_number_seen = last
            continue
        first = line.number
        if is_unbroken:
            first, _ = line_ranges.pop()
        line_ranges.append((first, last))
        last_number_seen = last
    return line_ranges


def format_ranges(line_ranges: Sequence[tuple[int, int]]) -> str:
    """Return `line 3`, or `lines 1-4, 9`."""
    words = [str(first) if first == last else f"{first}-{last}" for first, last in line_ranges]
    if len(words) == 1 and "-" not in words[0]:
        return f"line {words[0]}"
    return f"lines {', '.join(words)}"
