"""Asks the minions what they are."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from cephra.node import version
from cephra.plan import roles, tuning
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.run import syncing
from cephra.run.fleet import Fleet
from cephra.workspace import TREE


def survey(fleet: Fleet, resolved: Resolved, fsid: str, members: dict[str, list[str]], problems: list[str]) -> Survey:
    """Minions that give no inventory are left out of it, and named in `problems`."""
    hosts = roles.holders(members, "all")
    offsets = greet(fleet, roles.in_order([*hosts, *roles.holders(members, "monitoring")]), problems)
    arguments: dict[str, Any] = {
        "selectors": dict.fromkeys(members["osd"], resolved.settings.drive_selector()),
        "tuning": tuning.wanted(resolved.settings),
        "fsid": fsid,
    }
    answers = fleet.ask([name for name in offsets if name in hosts], "cephra_node.inventory", arguments, 300)
    problems += answers.problems()
    inventory = {
        name: {**answers.returned[name], "clock_offset_s": offsets[name]} for name in roles.in_order(answers.returned)
    }
    return Survey(fsid, members, inventory, str(resolved.ra_file) if resolved.ra_file else None)


def greet(fleet: Fleet, minions: Sequence[str], problems: list[str]) -> dict[str, float]:
    """Bring cephra's code on each minion up to date. Returns how far each clock is provably off."""
    offsets, outdated, silent = _hello(fleet, minions)
    problems += [f"{name}: the minion does not answer; is its salt-minion running?" for name in silent]
    if outdated:
        syncing.sync(fleet, outdated)
        again, outdated, silent = _hello(fleet, outdated)
        offsets |= again
        problems += [
            f"{name}: does not run this master's cephra; restart its salt-minion" for name in outdated + silent
        ]
    return offsets


def _hello(fleet: Fleet, minions: Sequence[str]) -> tuple[dict[str, float], list[str], list[str]]:
    code = [version.LIBRARY, version.adapters(TREE / "_modules", TREE / "_states")]
    heard: dict[str, float] = {}
    asked = time.time()
    answers = fleet.ask(
        minions,
        "cephra_node.hello",
        {},
        fleet.patience,
        on_return=lambda name, _: heard.update({name: time.time()}),
    )
    # A minion read its clock between the question and its answer. Only what lies outside of that is offset.
    offsets = {
        name: hello["time"] - min(max(hello["time"], asked), heard[name])
        for name, hello in answers.returned.items()
        if hello["code"] == code
    }
    outdated = [name for name in heard if name not in offsets]
    return offsets, outdated, sorted(answers.silent)
