"""Lists and counts as a sentence has them."""

from __future__ import annotations

from collections.abc import Sequence


def some_of(names: Sequence[str], shown: int = 4) -> str:
    """List the first few names and count the rest: `a, b, c, d and 3 more`."""
    listed = ", ".join(names[:shown])
    if len(names) <= shown:
        return listed
    return f"{listed} and {len(names) - shown} more"


def in_words(names: Sequence[str], shown: int = 4) -> str:
    """List names for a sentence: `a, b and c`. A longer list than `shown` is cut short, as by `some_of`."""
    if 1 < len(names) <= shown:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return some_of(names, shown)


def counted(number: int, noun: str) -> str:
    """Put a number before a noun, in the plural where it needs one: `1 OSD`, `1,200 OSDs`."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
