"""The shape of every state: compare, honour test mode, then act."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypedDict

from cephra.errors import CephraError
from cephra.masking import masked_value
from cephra.tools import command


@dataclass(frozen=True)
class Change:
    key: str
    old: object
    new: object
    apply: Callable[[], object]


class _StateReturn(TypedDict):
    name: str
    result: bool | None
    changes: dict[str, dict[str, object]]
    comment: str


class StateReturn(_StateReturn, total=False):
    """What a state function gives Salt."""

    warnings: list[str]
    deviations: list[dict[str, str]]
    """For the conductor, which adds them to the run."""
    commands: command.Durations
    """For the conductor's log."""


def converge(
    name: str,
    subject: str,
    compare: Callable[[], list[Change]],
    test: bool,
    within: AbstractContextManager[None] | None = None,
) -> StateReturn:
    """A state's return. `compare` only reads; after a failure, the changes made so far are reported."""
    changes: dict[str, dict[str, object]] = {}
    ret: StateReturn = {"name": name, "result": True, "changes": changes, "comment": f"{subject}: as planned"}
    commands: command.Durations = {}
    try:
        with within or nullcontext(), command.collected(commands):
            for change in compare():
                if not test:
                    change.apply()
                changes[change.key] = {
                    "old": masked_value(change.key, change.old),
                    "new": masked_value(change.key, change.new),
                }
    except (CephraError, OSError) as error:
        ret["result"], ret["comment"] = False, str(error)
    if commands:
        ret["commands"] = commands
    if not changes or not ret["result"]:
        return ret
    listed = ", ".join(list(changes)[:6]) + (f" and {len(changes) - 6} more" if len(changes) > 6 else "")
    if test:
        return {**ret, "result": None, "comment": f"{subject}: would change {listed}"}
    return {**ret, "comment": f"{subject}: changed {listed}"}
