"""Tables that are described once, and of which the terminal shows other columns than a document does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cephra.blocks import Table, tabulate
from cephra.report.section import View

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    """A column: its header, how to write a row's cell, and the views that show it."""

    header: str
    write_cell: Callable[[Row], str]
    views: View = View.TERMINAL | View.DOCUMENTS
    is_text: bool = False
    """Whether it is aligned to the left. Such columns come first."""


def build_table(columns: Sequence[Column[Row]], rows: Iterable[Row], view: View) -> Table:
    """Make a table of the columns that this view shows."""
    shown = [column for column in columns if view in column.views]
    cells = []
    for row in rows:
        cells.append([column.write_cell(row) for column in shown])
    text_columns = [column for column in shown if column.is_text]
    return tabulate([column.header for column in shown], cells, len(text_columns))
