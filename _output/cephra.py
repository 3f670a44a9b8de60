"""A short summary for cephra's orchestrations. Anything else is shown as Salt would show it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from cephra.report import summary

if TYPE_CHECKING:
    from cephra.node.dunders import __salt__


def output(data: Any, **kwargs: Any) -> str:
    """Return the summary, and print warnings and failures to standard error."""
    if not isinstance(data, dict) or data.get("outputter") != "highstate":
        return str(__salt__["nested"](data, **kwargs))
    (states,) = data["data"].values()
    if isinstance(states, list):
        out, err = [], [str(error) for error in states]
    elif summary.is_ours(states):
        out, err = summary.summarise(states)
    else:
        return str(__salt__["highstate"](data["data"], **kwargs))
    if err:
        print("", *err, sep="\n", file=sys.stderr)
    return "\n".join(["", *out])
