"""Looks a setting up in the table of old settings, pillar/old-settings.sls."""

from __future__ import annotations

import fnmatch
from collections.abc import Collection, Iterable

from cephra.ra.catalog import Risk, read_old_settings

BOOLEANS = {"0": "false", "no": "false", "off": "false", "1": "true", "yes": "true", "on": "true"}
OPT_IN = "name it in allow_risky to apply it"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Tell whether a name fits any of these patterns, which may have wildcards."""
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def find_objection(kind: str, name: str, value: str, allowed: Collection[str]) -> str | None:
    """Say why a `ceph` or `sysctl` setting is not applied, if it is not. `allowed` is the site's `allow_risky`."""
    table = read_old_settings()[kind]
    for reason, patterns in table["gone"].items():
        if matches(name, patterns):
            return reason
    if name in table.get("fixed", {}):
        only_value, reason = table["fixed"][name]
        if not means(value, only_value):
            return reason
    risk = table["risky"].get(name)
    if risk and applies(value, risk) and name not in allowed:
        return f"{risk['because']}; {OPT_IN}"
    return None


def means(value: str, wanted: str) -> bool:
    """Tell whether a value is `wanted`, in any case and in any spelling of a boolean."""
    return wanted in (value.lower(), BOOLEANS.get(value.lower()))


def applies(value: str, risk: Risk) -> bool:
    """Tell whether a risk holds for this value. One without `is`, `below` or `above` holds for any.

    Of a value with several numbers, the first counts.
    """
    if "is" in risk:
        return means(value, risk["is"])
    if "below" not in risk and "above" not in risk:
        return True
    words = value.split()
    if not words or not words[0].isdigit():
        return False
    number = int(words[0])
    return ("below" in risk and number < risk["below"]) or ("above" in risk and number > risk["above"])
