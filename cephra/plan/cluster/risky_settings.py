"""Looks a setting up in the table of old settings, pillar/old-settings.sls."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable

from cephra.ra.catalog import Risk, old_settings

BOOLEANS = {"0": "false", "no": "false", "off": "false", "1": "true", "yes": "true", "on": "true"}
OPT_IN = "name it in allow_risky to apply it"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def objection(kind: str, name: str, value: str, allowed: Collection[str]) -> str | None:
    """Why a `ceph` or `sysctl` setting is not applied, if it is not."""
    table = old_settings()[kind]
    for reason, patterns in table["gone"].items():
        if matches(name, patterns):
            return reason
    if (fixed := table.get("fixed", {}).get(name)) and not means(value, fixed[0]):
        return fixed[1]
    if (risk := table["risky"].get(name)) and applies(value, risk) and name not in allowed:
        return f"{risk['because']}; {OPT_IN}"
    return None


def means(value: str, wanted: str) -> bool:
    return wanted in (value.lower(), BOOLEANS.get(value.lower()))


def applies(value: str, risk: Risk) -> bool:
    """A risk without `is`, `below` or `above` holds for any value."""
    if not risk.keys() & {"is", "below", "above"}:
        return True
    if "is" in risk:
        return means(value, risk["is"])
    first = value.split()[0] if value else ""
    return first.isdigit() and not risk.get("below", 0) <= int(first) <= risk.get("above", int(first))
