"""Renders blocks as GitHub's Markdown. Charts and drawings are left out."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Sequence

from cephra.blocks import (
    Answer,
    Block,
    Bullets,
    Entries,
    Folded,
    Heading,
    Link,
    Listing,
    Paragraph,
    Span,
    Table,
    Text,
    Tiles,
    Title,
    find_code,
    is_empty,
    strip_styles,
    strong,
)

MARKUP = re.compile(r"[\\`*_\[\]<>|&#~]")
LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=\s|-*$)")
"""At the start of a line, this would open a list or draw a rule."""
UNSAFE_IN_CODE = re.compile(r"[`\\<\[|]")
"""Code with one of these is escaped like other text. Readers differ on where such code ends, above all in a table."""


def render(blocks: Iterable[Block]) -> str:
    """Return the blocks as one Markdown document."""
    return _join(blocks) + "\n"


def escape(text: str) -> str:
    """Return anyone's text as one line of Markdown that has no markup."""
    return _escape_piece(text).strip()


def _escape_piece(text: str) -> str:
    on_one_line = re.sub(r"\s+", " ", text)
    return MARKUP.sub(r"\\\g<0>", on_one_line)


def _join(blocks: Iterable[Block]) -> str:
    rendered = [_render_block(block) for block in blocks if not is_empty(block)]
    return "\n\n".join(text for text in rendered if text)


def _render_block(block: Block) -> str:
    match block:
        case Title():
            return f"# {escape(block.text)}\n\n{_join(block.lines)}".strip()
        case Heading():
            hashes = "#" * (block.level + 1)
            return f"{hashes} {_render_words(block.text).strip()}"
        case Paragraph():
            return _render_line(block.text)
        case Bullets():
            return _render_bullets(block)
        case Table():
            return _render_table(block)
        case Listing():
            return _render_listing(block.text)
        case Entries():
            return _render_entries(block)
        case Answer():
            next_step = f"Next: {block.next_step}" if block.next_step else ""
            return _join([Paragraph((strong(block.text),)), Bullets(block.reasons), Paragraph(next_step)])
        case Tiles():
            return _render_table(block.as_table())
        case Folded():
            return f"<details><summary>{html.escape(block.summary)}</summary>\n\n{_join(block.blocks)}\n\n</details>"
    return ""


def _render_line(text: Text) -> str:
    pieces = (text,) if isinstance(text, str) else text
    line = "".join(map(_render_piece, pieces)).strip()
    return LIST_MARKER.sub(r"\1\\\2", line)


def _render_piece(piece: str | Span | Link) -> str:
    match piece:
        case Span(style="strong"):
            return f"**{_render_words(piece.text).strip()}**"
        case Span(style="emphasis"):
            return f"*{_render_words(piece.text).strip()}*"
        case Span(style="code"):
            return _render_code(piece.text)
    return _render_words(strip_styles((piece,)))


def _render_words(words: str) -> str:
    """Escape the words, and keep those between backticks as code."""
    pieces = [
        _escape_piece(piece) if isinstance(piece, str) else _render_code(piece.text) for piece in find_code(words)
    ]
    return "".join(pieces)


def _render_code(words: str) -> str:
    if UNSAFE_IN_CODE.search(words) or not words.strip():
        return _escape_piece(words)
    return f"`{' '.join(words.split())}`"


def _render_bullets(bullets: Bullets) -> str:
    lines = []
    for number, item in enumerate(bullets.items, 1):
        marker = f"{number}." if bullets.is_numbered else "-"
        lines.append(f"{marker} {_render_line(item)}")
    return "\n".join(lines)


def _render_table(table: Table) -> str:
    def render_row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cells) + " |"

    alignments = [":--" if column < table.text_columns else "--:" for column in range(len(table.header))]
    lines = [render_row([escape(cell) for cell in table.header]), render_row(alignments)]
    for row in table.rows:
        lines.append(render_row([_render_words(cell).strip() for cell in row]))
    return "\n".join(lines)


def _render_listing(text: str) -> str:
    """Fence the text with more backticks than it has in a row, so that it cannot end the listing."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _render_entries(entries: Entries) -> str:
    lines = []
    for number, entry in enumerate(entries.entries, 1):
        lines.append(f"{number}. {_render_piece(strong(entry.title))} ({escape(entry.remark)})")
        for label, paragraph in entry.details:
            lines.append(f"    - *{escape(label)}:* {_render_line(paragraph.text)}")
    return "\n".join(lines)
