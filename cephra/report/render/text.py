"""Renders blocks as plain text, which is the same in a terminal, a pipe and a state's return."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from cephra.blocks import (
    Answer,
    Block,
    Bullets,
    Chart,
    Contents,
    Entries,
    Folded,
    Heading,
    Listing,
    Paragraph,
    Table,
    Tiles,
    Title,
    Topology,
    is_empty,
    strip_styles,
)

INDENT = "  "
WIDTH = 118
"""Only the details of entries are wrapped. All else stays on one line, where grep finds it."""
LABEL_WIDTH = 12
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
"""All but the tab and the newline. In a user's text, a terminal would obey them."""


def render(*groups: Iterable[Block]) -> list[str]:
    """Return the lines of each group of blocks, with an empty line between two groups.

    A group's first heading stands at the margin, and what follows it in the group is indented.
    """
    lines: list[str] = []
    for group in groups:
        group_lines = _render_group(_list_printable(group))
        if lines and group_lines:
            lines.append("")
        lines += group_lines
    return [CONTROL_CHARACTER.sub(" ", line) for line in lines]


def _list_printable(blocks: Iterable[Block]) -> list[Block]:
    """Leave out what is empty or only drawn, and unfold what is folded."""
    printable: list[Block] = []
    for block in blocks:
        if isinstance(block, Folded):
            printable += [Heading(block.summary), *_list_printable(block.blocks)]
        elif not is_empty(block) and not isinstance(block, Chart | Topology | Contents):
            printable.append(block)
    return printable


def _render_group(blocks: Sequence[Block]) -> list[str]:
    lines: list[str] = []
    indent = ""
    is_in_chapter = False
    for previous, block, following in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if isinstance(block, Heading):
            if lines and not isinstance(previous, Heading):
                lines.append("")
            is_subheading = is_in_chapter and block.level == 2
            margin = INDENT if is_subheading else ""
            colon = ":" if isinstance(following, Bullets) else ""
            lines.append(f"{margin}{block.text}{colon}")
            is_in_chapter = is_in_chapter or block.level == 1
            indent = INDENT
        else:
            if isinstance(block, Table) and isinstance(previous, Table):
                lines.append("")
            lines += _render_block(block, indent)
    return lines


def _render_block(block: Block, indent: str) -> list[str]:
    match block:
        case Title():
            return [block.text, *(strip_styles(line.text) for line in block.lines if not is_empty(line))]
        case Paragraph():
            return [indent + strip_styles(block.text)]
        case Bullets(is_numbered=True):
            return [f"{INDENT}{number}. {strip_styles(item)}" for number, item in enumerate(block.items, 1)]
        case Bullets():
            return [INDENT + strip_styles(item) for item in block.items]
        case Table():
            return _render_table(block)
        case Listing():
            return [indent + line for line in block.text.splitlines()]
        case Entries():
            return _render_entries(block)
        case Answer():
            next_step = [f"Next: {block.next_step}"] if block.next_step else []
            return [block.text, *(INDENT + reason for reason in block.reasons), *next_step]
        case Tiles():
            return _render_table(block.as_table())
    return []


def _render_table(table: Table) -> list[str]:
    rows = [table.header, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - cell_len(cell))
            cells.append(cell + padding if column < table.text_columns else padding + cell)
        lines.append((INDENT + "  ".join(cells)).rstrip())
    return lines


def _render_entries(entries: Entries) -> list[str]:
    lines: list[str] = []
    for number, entry in enumerate(entries.entries, 1):
        if lines:
            lines.append("")
        lines.append(f"{number}. {entry.title}")
        lines.append(f"   ({entry.remark})")
        for label, paragraph in entry.details:
            first_indent = "   " + f"{label}:".ljust(LABEL_WIDTH)
            lines += textwrap.wrap(
                strip_styles(paragraph.text),
                WIDTH,
                initial_indent=first_indent,
                subsequent_indent=" " * len(first_indent),
                break_on_hyphens=False,
            )
    return lines
