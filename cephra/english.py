"""Lists and counts as a sentence has them."""

from __future__ import annotations

from collections.abc import Sequence

SPELLINGS = {
    "cpu": "CPU",
    "io": "I/O",
    "iommu": "IOMMU",
    "iops": "IOPS",
    "ios": "I/Os",
    "mclock": "mClock",
    "mds": "MDS",
    "nfs": "NFS",
    "osd": "OSD",
    "osds": "OSDs",
    "pcie": "PCIe",
    "pgs": "PGs",
    "rgw": "RGW",
}
"""The words of identifiers that a sentence does not write in lower case."""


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


def spell_identifier(identifier: str) -> str:
    """Write one of cephra's own identifiers as words: `too_few_pgs` as `too few PGs`. It is not for a user's names."""
    return " ".join(SPELLINGS.get(word, word) for word in identifier.split("_"))


def counted(number: int, noun: str) -> str:
    """Put a number before a noun, in the plural where it needs one: `1 OSD`, `1,200 OSDs`."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"
