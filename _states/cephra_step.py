"""Steps of an orchestration.

They stand in for ``salt.runner`` and ``salt.state``, which skip runners in a dry run, have no deadline,
show no progress, and keep ``pillar=`` from the minions. The steps of one orchestration share a session.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import salt.loader

if TYPE_CHECKING:
    from cephra.node.dunders import __context__, __low__, __lowstate__, __opts__, __pillar__

try:
    from cephra.run.session import Session, Step
except ImportError:  # on a minion, which gets only cephra's standard-library part
    ON_MASTER = False
else:
    ON_MASTER = True


def __virtual__() -> tuple[bool, str]:
    return ON_MASTER, "cephra's steps run on the master"


def _step(low: Mapping[str, Any]) -> Step:
    return Step(low["__sls__"].rpartition(".")[2], low["__id__"], low.get("sls") or low["name"])


def _perform(function: str, **arguments: str) -> dict[str, object]:
    if "cephra.session" not in __context__:
        steps = [_step(low) for low in __lowstate__ if low["state"] == "cephra_step"]
        __context__["cephra.session"] = Session(__opts__, steps, dict(__pillar__), bool(__opts__["test"]))
        __context__["cephra.runners"] = salt.loader.runner(__opts__)
    step = __context__["cephra.session"], _step(__low__)
    return dict(__context__["cephra.runners"][function](step=step, **arguments))


def runner(name: str) -> dict[str, object]:
    """Call one of the ``cephra`` runner's functions."""
    return _perform(name)


def states(name: str, role: str, sls: str) -> dict[str, object]:
    """Apply an SLS on the minions with a role: one of the site's, or ``cluster`` or ``all``."""
    return _perform("cephra.apply", role=role, sls=sls)
