"""Splits a paste into its outputs.

A paste is cut at its prompts, fences and headings. Each section then loses its outermost prefix, which also sorts
interleaved hosts. These two steps repeat until the lines are clean, and then the lines' content tells their kind.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from cephra.formats.pastes import kinds
from cephra.formats.pastes.framing import cut_into_sections
from cephra.formats.pastes.kinds import Kind
from cephra.formats.pastes.lines import Line, dedented, numbered_lines, ranges, ranges_text
from cephra.formats.pastes.prefixes import take_off_prefix
from cephra.formats.pastes.sorting import Sorter

MOST_STEPS = 24
"""Of cutting, and of taking off a prefix, around any one line."""


@dataclass(frozen=True, eq=False)
class Output:
    """What one program printed, or one file held, as it was before it was pasted."""

    kind: Kind
    lines: Sequence[Line]
    label: str = ""
    """The host or file that the paste names for it."""
    command: str = ""
    """The command at the prompt before it."""
    ends_abruptly: bool = False
    """Whether the file ends within its last line, which may then be cut off."""

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines) + ("" if self.ends_abruptly else "\n")

    @cached_property
    def first_line(self) -> int:
        return next(line.number for line in self.lines if not line.is_blank)

    @property
    def place(self) -> str:
        """Such as `lines 3-40 (st1)`."""
        stretches = ranges(self.lines)
        where = ranges_text([(stretches[0][0], stretches[-1][1])])
        return f"{where} ({self.label})" if self.label else where

    def text_in_place(self) -> str:
        """Return the text with empty lines where the paste has others, so that an error names the right line."""
        texts: list[str] = []
        number = 1
        for line in self.lines:
            if line.number > number and not (texts and texts[-1].endswith("\\")):
                texts.append("\n" * (line.number - number - 1))
                number = line.number
            texts.append(line.text)
            number += line.text.count("\n") + 1
        return "\n".join(texts) + "\n"


@dataclass
class Paste:
    """Each line that is not blank is in one of the outputs, or is framing."""

    outputs: list[Output] = field(default_factory=list)
    """In the order of their first lines. Those of the kind `UNKNOWN` hold all that was not recognised."""
    framing: list[Line] = field(default_factory=list)
    """Prompts, code fences and headings."""


class Unused(NamedTuple):
    """Lines that a command did not use. They are never quoted, as they may hold a secret."""

    reason: str
    stretches: list[tuple[int, int]]


def split(text: str) -> Paste:
    paste = Paste()
    lines = numbered_lines(text)
    _split_into(paste, lines, label="", command="", steps=MOST_STEPS)
    for place, output in enumerate(paste.outputs):
        if output.lines[-1].number == lines[-1].number and not text[-1].isspace():
            paste.outputs[place] = replace(output, ends_abruptly=True)
    paste.outputs.sort(key=lambda output: output.first_line)
    return paste


def unused(outputs: Iterable[tuple[Output, str]]) -> list[Unused]:
    """Gather the lines of outputs that were not used, by the reason that is given with each."""
    by_reason: dict[str, list[Line]] = {}
    for output, reason in outputs:
        by_reason.setdefault(reason, []).extend(output.lines)
    return [Unused(reason, ranges(lines)) for reason, lines in by_reason.items()]


def _split_into(paste: Paste, lines: Sequence[Line], label: str, command: str, steps: int) -> None:
    if not steps:
        _add_outputs(paste, lines, label, command)
        return
    sections, framing = cut_into_sections(dedented(lines))
    paste.framing += framing
    for section in sections:
        own_label, own_command = _joined(label, section.label), section.command or command
        if framing or section.label or len(sections) > 1:
            _split_into(paste, section.lines, own_label, own_command, steps - 1)
            continue
        streams = take_off_prefix(section.lines)
        for stream in streams:
            _split_into(paste, stream.lines, _joined(own_label, stream.label), own_command, steps - 1)
        if not streams:
            _add_outputs(paste, section.lines, own_label, own_command)


def _joined(outer: str, inner: str) -> str:
    return f"{outer} {inner}".strip()


def _add_outputs(paste: Paste, lines: Sequence[Line], label: str, command: str) -> None:
    sorter = Sorter(command)
    # A line of progress ends in a carriage return, and the next is printed over it.
    sorter.sort([Line(line.number, text) for line in lines for text in line.text.split("\r")])
    paste.framing += sorter.framing
    for run in sorter.runs:
        if all(line.is_blank for line in run.lines):
            continue
        kind = kinds.exact_kind(run.kind, "\n".join(line.text for line in run.lines))
        paste.outputs.append(Output(kind, dedented(run.lines), label, run.command))
