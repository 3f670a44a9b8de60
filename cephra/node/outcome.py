"""The shape of every state: compare, honour test mode, then act."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cephra.errors import CephraError


@dataclass(frozen=True)
class Change:
    key: str
    old: Any
    new: Any
    apply: Callable[[], object]


def converge(name: str, subject: str, compare: Callable[[], list[Change]], test: bool) -> dict[str, Any]:
    """A state's return. `compare` only reads; after a failure, the changes made so far are reported."""
    changes: dict[str, Any] = {}
    ret = {"name": name, "result": True, "changes": changes, "comment": f"{subject}: as planned"}
    try:
        for change in compare():
            if not test:
                change.apply()
            changes[change.key] = {"old": change.old, "new": change.new}
    except (CephraError, OSError) as error:
        return {**ret, "result": False, "comment": str(error)}
    if not changes:
        return ret
    listed = ", ".join(list(changes)[:6]) + (f" and {len(changes) - 6} more" if len(changes) > 6 else "")
    if test:
        return {**ret, "result": None, "comment": f"{subject}: would change {listed}"}
    return {**ret, "comment": f"{subject}: changed {listed}"}
