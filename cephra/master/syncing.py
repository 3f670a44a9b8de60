"""Brings cephra's code to minions, without taking other formulas' modules from them."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.master.fleet import QUEUE, Fleet

QUEUE_S = 900
"""A minion answers about its top file only when no highstate is at work on it."""


def sync(fleet: Fleet, minions: Sequence[str]) -> None:
    for saltenv, group in _environments(fleet, minions).items():
        for function in (
            "saltutil.sync_utils",
            "saltutil.sync_states",
            "saltutil.sync_executors",
            "saltutil.sync_modules",
        ):
            fleet.call(group, function, saltenv=saltenv, refresh=function.endswith("modules"))


def _environments(fleet: Fleet, minions: Sequence[str]) -> dict[str, list[str]]:
    """A sync removes what its environments lack. So it names those that the minion's highstate would."""
    if not fleet.saltenv:
        return {"base": list(minions)}
    groups: dict[str, list[str]] = {}
    for minion, top in fleet.call(minions, "state.show_top", QUEUE_S, queue=QUEUE).items():
        groups.setdefault(",".join(dict.fromkeys([fleet.saltenv, *(top or ["base"])])), []).append(minion)
    return groups
