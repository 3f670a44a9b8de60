"""Looks a setting up in the table of old settings, pillar/old-settings.sls."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from cephra.ra.catalog import old_settings

BOOLEANS = {"0": "false", "no": "false", "off": "false", "1": "true", "yes": "true", "on": "true"}
OPT_IN = "name it in allow_risky to apply it"


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def objection(kind: str, name: str, value: str, allowed: Collection[str]) -> str | None:
    """Why a `ceph` or `sysctl` setting is not applied, if it is not."""
    table = old_settings()[kind]
    for reason, patterns in table["gone"].items():
        if matches(name, patterns):
            return str(reason)
    if (fixed := table.get("fixed", {}).get(name)) and not _is(value, fixed[0]):
        return str(fixed[1])
    if (risk := table["risky"].get(name)) and _is_risky(value, risk) and name not in allowed:
        return f"{risk['because']}; {OPT_IN}"
    return None


def _is(value: str, wanted: str) -> bool:
    return wanted in (value.lower(), BOOLEANS.get(value.lower()))


def _is_risky(value: str, risk: Mapping[str, Any]) -> bool:
    if "is" in risk:
        return _is(value, risk["is"])
    first = value.split()[0] if value else ""
    return first.isdigit() and not risk.get("below", 0) <= int(first) <= risk.get("above", int(first))
