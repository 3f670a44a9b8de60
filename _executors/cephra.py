"""Runs a conductor's job on a minion, so that its return proves whose it is and arrives whole.

On Salt's bus any minion can claim any name. And Salt cuts the values out of an event that is over its
``max_event_size``, without an error. A job's return is such an event, first on the minion's own bus.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import salt.payload
from salt.exceptions import CommandExecutionError

if TYPE_CHECKING:
    from cephra.node.dunders import __salt__

    __executors__: dict[str, Any] = {}

MIB = 2**20
LARGEST_EVENT = 64 * MIB
"""The least that a master which is set up for cephra allows."""
LARGEST_RETURN = 60 * MIB
"""The most that a return may take, counting the job's arguments, which Salt sends back too."""


def execute(opts: dict[str, Any], data: dict[str, Any], func: object, args: object, kwargs: object) -> object:
    """Do the job. Salt returns its metadata with the answer."""
    proof = __salt__["cephra_node.proof"](data["jid"], data["metadata"]["cephra_keys"])
    data["metadata"] = {"cephra_proof": proof}
    # The limit is applied by the sender, which is this job's own process. No file of the minion changes.
    opts["max_event_size"] = max(opts["max_event_size"], LARGEST_EVENT)

    executor = "sudo" if opts.get("sudo_user") else "direct_call"
    answer = __executors__[f"{executor}.execute"](opts, data, func, args, kwargs)

    size = len(salt.payload.dumps([answer, data["arg"]], use_bin_type=True))
    if size > LARGEST_RETURN:
        raise CommandExecutionError(
            f"{data['fun']} ran, but its result has {size / MIB:.0f} MiB, and Salt can carry {LARGEST_RETURN // MIB}. "
            "Spread the work over more hosts, or use fewer jobs on each"
        )
    if answer is None:
        # Given None, Salt would have the next executor do the job a second time.
        data["metadata"]["cephra_returned_none"] = True
        return True
    return answer
