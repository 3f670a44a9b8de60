"""What it takes to bring a cluster from one set of settings to another."""

from __future__ import annotations

import enum


class Need(enum.IntEnum):
    """A kind of change, from the cheapest to the dearest. The names are stored in the journal and in runs."""

    NOTHING = 0
    SETTING = 1
    RESTART = 2
    POOLS = 3
    REBUILD = 4

    def __str__(self) -> str:
        return _WORDS[self]


_WORDS = {
    Need.NOTHING: "nothing",
    Need.SETTING: "a setting",
    Need.RESTART: "a restart of the OSDs",
    Need.POOLS: "new pools",
    Need.REBUILD: "a rebuild",
}
