"""How the reports on several runs show a setting that differs, and a figure that has changed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from cephra.blocks import Table, tabulate
from cephra.report.wording import LONGEST_VALUE, shorten

VERDICT_WORDS = {"better": "better", "worse": "WORSE", "small": "small", "noise": "", "unknown": "?"}
"""What stands beside a change, by its verdict."""
ITEM = re.compile(r"[^,;\s(){}]+")
"""One item of a long value, such as `max_background_jobs=4` among RocksDB's options."""
CONTEXT = 8
"""So many characters are kept before the first that differs."""


def tabulate_settings(differing: Mapping[str, Sequence[object]], run_names: Sequence[str]) -> Table:
    """Make a table with a row for each setting that differs, and a column for each run."""
    rows = [[key, *format_settings(values)] for key, values in differing.items()]
    header = ["", *run_names]
    return tabulate(header, rows, text_columns=len(header))


def format_settings(values: Sequence[object]) -> list[str]:
    """Write the values that one setting has in several runs. Of long ones, only the part that differs is kept."""
    texts = [_write_in_full(value) for value in values]
    if all(len(text) <= LONGEST_VALUE for text in texts):
        return texts
    texts = _drop_shared_items(texts)
    if len(set(map(shorten, texts))) < len(set(texts)):
        texts = _drop_shared_start(texts)
    return [shorten(text) for text in texts]


def _write_in_full(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def _drop_shared_items(texts: Sequence[str]) -> list[str]:
    """Leave out the items that all texts have, unless the texts could then no longer be told apart."""
    items = [ITEM.findall(text) for text in texts]
    shared = set(items[0]).intersection(*items)
    remains = [", ".join(item for item in own if item not in shared) for own in items]
    if not shared or len(set(remains)) < len(set(texts)):
        return list(texts)
    return [f"...{rest}" if rest else "...(nothing more)" for rest in remains]


def _drop_shared_start(texts: Sequence[str]) -> list[str]:
    """Begin each long text shortly before the first character in which the long texts differ."""
    long_texts = [text for text in texts if len(text) > LONGEST_VALUE]
    start = max(_count_shared_start(long_texts) - CONTEXT, 0)
    return [f"...{text[start:]}" if start and text in long_texts else text for text in texts]


def _count_shared_start(texts: Sequence[str]) -> int:
    for position, characters in enumerate(zip(*texts, strict=False)):
        if len(set(characters)) > 1:
            return position
    return min(map(len, texts))


def format_change(change: float) -> str:
    """Write a change as a percentage with its sign. Only a loss of everything reads as -100%."""
    if -1 < change < -0.99:
        return f"{max(change, -0.999):+.1%}"
    return f"{change:+,.0%}" if abs(change) >= 0.1 else f"{change:+.1%}"
