"""How the reports on several runs show a setting that differs, and a figure that has changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra.blocks import Table, tabulate
from cephra.report.wording import shorten

VERDICT_WORDS = {"better": "better", "worse": "WORSE", "small": "small", "noise": "", "unknown": "?"}
"""What stands beside a change, by its verdict."""


def tabulate_settings(differing: Mapping[str, Sequence[object]], run_names: Sequence[str]) -> Table:
    """Make a table with a row for each setting that differs, and a column for each run."""
    rows = [[key, *map(format_setting, values)] for key, values in differing.items()]
    header = ["", *run_names]
    return tabulate(header, rows, text_columns=len(header))


def format_setting(value: object) -> str:
    """Write a setting's value, cut short if it is long."""
    if value is None:
        return "-"
    if isinstance(value, list):
        return shorten(", ".join(map(str, value)))
    if isinstance(value, float):
        return f"{value:g}"
    return shorten(str(value))
