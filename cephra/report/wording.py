"""Small pieces of text that several reports write in the same way."""

from __future__ import annotations

from collections.abc import Iterable

from cephra.ra.resolve import NO_RA

LONGEST_VALUE = 48


def name_design(ra: str, title: str, is_existing: bool) -> str:
    """Give the title of what is tested. A cluster that cephra did not build takes only its tests from an RA."""
    if not is_existing:
        return title
    if ra == NO_RA:
        return "An existing Ceph cluster"
    return f'An existing Ceph cluster, with the tests of "{title}"'


def shorten(value: str) -> str:
    """Cut a setting's value short, so that it fits a line beside another."""
    if len(value) <= LONGEST_VALUE:
        return value
    return value[: LONGEST_VALUE - len("...")] + "..."


def format_percent(share: float | None, decimals: int = 0) -> str:
    """Write a share as a percentage, with two digits also if it is small. None gives an empty cell."""
    if share is None:
        return ""
    return f"{share:.{decimals}%}" if share >= 0.1 else f"{100 * share:.2g}%"


def format_range(least: str, most: str) -> str:
    """Write `2 to 8`, or only `2` if both ends read the same."""
    return least if least == most else f"{least} to {most}"


def join_distinct(texts: Iterable[object], separator: str = ", ") -> str:
    """Join the texts in their order, each only once."""
    return separator.join(dict.fromkeys(map(str, texts)))


def join_known(parts: Iterable[str | None], separator: str = ", ") -> str:
    """Join the parts that are not empty."""
    return separator.join(part for part in parts if part)


def format_memory(size: int) -> str:
    """Write a host's memory in whole GiB."""
    return f"{size / 2**30:.0f} GiB"
