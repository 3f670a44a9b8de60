"""Has a minion prove that the return of a conductor's job is its own. On Salt's bus any minion can claim any name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cephra.node.dunders import __salt__


def execute(opts: object, data: dict[str, Any], func: object, args: object, kwargs: object) -> None:
    """Salt returns a job's metadata with its answer. As this returns nothing, the next executor does the job."""
    data["metadata"] = {"cephra_proof": __salt__["cephra_node.proof"](data["jid"], data["metadata"]["cephra_keys"])}
