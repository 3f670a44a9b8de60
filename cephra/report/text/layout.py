"""Plain text tables, the same in a terminal, a pipe and a state's return."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

LONGEST_VALUE = 48


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """How many columns are text; the rest are figures."""

    def __bool__(self) -> bool:
        return bool(self.rows)


def tabulate(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Table:
    """Without the columns that have nothing in them."""
    body = list(rows)
    kept = [index for index in range(len(header)) if any(row[index] for row in body)]
    return Table([header[i] for i in kept], [[row[i] for i in kept] for row in body], sum(i < left for i in kept))


def lines(cells: Table) -> list[str]:
    rows = [cells.header, *cells.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, text: str) -> str:
        space = " " * (widths[index] - cell_len(text))
        return text + space if index < cells.left else space + text

    return [("  " + "  ".join(padded(*cell) for cell in enumerate(row))).rstrip() for row in rows]


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are text and the rest figures."""
    return lines(tabulate(header, rows, left))


def deviations(found: Sequence[Mapping[str, object]]) -> list[str]:
    """Grouped by their reason."""
    lines = [f"Deviations: {len(found) or 'none'}"]
    for reason in dict.fromkeys(deviation["reason"] for deviation in found):
        lines.append(f"  {reason}:")
        lines += [
            f"    {each['key']}: {short(str(each['paper']))} -> {short(str(each['actual']))}"
            for each in found
            if each["reason"] == reason
        ]
    return lines


def listed(heading: str, items: Sequence[str]) -> list[str]:
    return ["", f"{heading}:", *(f"  {item}" for item in items)] if items else []


def short(value: str) -> str:
    return value if len(value) <= LONGEST_VALUE else value[: LONGEST_VALUE - 3] + "..."


class Part(NamedTuple):
    """Of a study's section. Any of its title, text and rows may be empty."""

    title: str
    text: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int

    @property
    def table(self) -> Table:
        return tabulate(self.header, self.rows, self.left)
