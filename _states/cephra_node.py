"""What Salt has no state for on a node: drives that are safe to use, and transparent huge pages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from cephra.node import guard, tuning
from cephra.node.outcome import Change, converge

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__


def drive_usable(name: str, identity: str, fsid: str, to_be_wiped: bool = False) -> dict[str, Any]:
    """Fail unless the drive at ``name`` is blank or an OSD of cluster ``fsid``. Never changes anything.

    identity
        The drive's serial number, or its path if it has none.
    to_be_wiped
        Lets a dry run pass over contents that the real run erases first.
    """

    def compare() -> list[Change]:
        drive = guard.find(name, identity, fsid)
        if drive["osd_of"] != fsid:
            guard.require_blank({**drive, "contents": []} if to_be_wiped and __opts__["test"] else drive)
        return []

    return converge(name, name, compare, __opts__["test"])


def hugepages(name: str) -> dict[str, Any]:
    """Set transparent huge pages to ``always``, ``madvise`` or ``never`` in the running kernel."""

    def compare() -> list[Change]:
        found = tuning.hugepages()
        return [] if found == name else [Change("mode", found, name, lambda: tuning.HUGEPAGES.write_text(name))]

    return converge(name, "transparent huge pages", compare, __opts__["test"])
