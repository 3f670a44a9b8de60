"""Brings cephra's code to minions, without taking other formulas' modules from them."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.calls import stock
from cephra.master.fleet import Fleet

SHOW_TOP_S = 900
"""A minion answers about its top file only when no highstate is at work on it."""


def sync(fleet: Fleet, minions: Sequence[str]) -> None:
    """Bring the library and the Salt modules to these minions, and have them reload."""
    for saltenv, group in _group_by_environments(fleet, minions).items():
        for kind in ("utils", "states", "executors"):
            fleet.call(group, stock.saltutil_sync(kind, saltenv, refresh=False))
        fleet.call(group, stock.saltutil_sync("modules", saltenv, refresh=True))


def _group_by_environments(fleet: Fleet, minions: Sequence[str]) -> dict[str, list[str]]:
    """Group minions by the `saltenv` of their sync.

    A sync removes what its environments lack. So it names those that the minion's highstate would.
    """
    if not fleet.saltenv:
        return {"base": list(minions)}
    groups: dict[str, list[str]] = {}
    for minion, top in fleet.call(minions, stock.state_show_top(), SHOW_TOP_S).items():
        highstate_environments = list(top) if top else ["base"]
        environments = dict.fromkeys([fleet.saltenv, *highstate_environments])
        groups.setdefault(",".join(environments), []).append(minion)
    return groups
