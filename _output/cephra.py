"""A short summary for cephra's orchestrations. Anything else is shown as Salt would show it."""

from __future__ import annotations

import logging
import sys
from typing import TYPE_CHECKING

from cephra.errors import CephraError
from cephra.master import config as master
from cephra.master import drop_in
from cephra.master.pillar import render_site
from cephra.report.text import summary

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__, __salt__


def _site_errors() -> list[str]:
    """Salt's own message for a site that does not render only points to the log."""
    try:
        render_site(__opts__)
    except CephraError as error:
        return [str(error)]
    return []


def output(data: object, **kwargs: object) -> str:
    """Return the summary, and print warnings and failures to standard error."""
    # For this salt-run alone. A drop-in leaves the master's log levels as they are.
    for name in master.NOISY_AT_EXIT if "cephra.site" in __opts__ else ():
        logging.getLogger(name).setLevel(logging.ERROR)
    if not isinstance(data, dict) or data.get("outputter") != "highstate":
        return str(__salt__["nested"](data, **kwargs))
    out: list[str]
    (states,) = data["data"].values()
    if isinstance(states, list):
        out, err = [], _site_errors() or [str(error) for error in states]
    elif summary.is_ours(states):
        out, err = summary.summarise(states)
    else:
        return str(__salt__["highstate"](data["data"], **kwargs))
    err = [*(f"Warning: {text}." for text in master.complaints(__opts__) or drop_in.complaints(__opts__)), *err]
    if err:
        print("", *err, sep="\n", file=sys.stderr)
    return "\n".join(["", *out])
