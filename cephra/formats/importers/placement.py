"""Which hosts a spec's placement means."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping
from typing import NamedTuple

from cephra.formats.importers.imported import Imported, Keys, host_name, shown


class Placed(NamedTuple):
    """One of the three."""

    hosts: tuple[str, ...] = ()
    target: str | None = None
    unknown: str | None = None
    """In words, where the file does not tell which hosts those are."""

    def role(self) -> str | list[str] | None:
        return self.target or list(self.hosts) or None


def placed(spec: Keys, labels: Mapping[str, list[str]], imported: Imported, any_of: bool) -> Placed:
    """`labels` has the file's hosts. With `any_of`, a count may be filled with the first that fit."""
    placement = spec.section("placement")
    named = [_named(each, placement, imported) for each in placement.listed("hosts")]
    label, pattern = placement.get("label"), placement.get("host_pattern") or spec.get("host_pattern")
    count = placement.number("count", 0)
    placement.leave_rest(imported)
    if isinstance(pattern, dict) and str(pattern.get("pattern_type", "fnmatch")).lower() == "fnmatch":
        pattern = pattern.get("pattern", {})
    if isinstance(pattern, dict | list):
        return Placed(unknown="the hosts that fit the spec's regular expression")
    if next(placement.unread(), None) not in (None, "count_per_host") or not (named or label or pattern or any_of):
        return Placed(unknown="the spec does not say which hosts")
    if not labels and (label or not named):
        # As a Salt target, a wildcard would also reach minions that were never in the cluster.
        if pattern and not label and not count and re.fullmatch(r"([\w.-]|\[[\w-]+\])+", str(pattern), re.ASCII):
            return Placed(target=str(pattern))
        fitting = f" that fit {pattern}" if re.fullmatch(r"[\w.*?\[\]-]{1,80}", str(pattern or "")) else ""
        which = f"the cluster's hosts{f' with the label {shown(label)}' if label else ''}{fitting}"
        return Placed(unknown=f"{count} of {which}" if count else which)
    hosts = [
        host
        for host in dict.fromkeys(named or labels)
        if (not label or str(label) in labels.get(host, ()))
        and (not pattern or fnmatch.fnmatchcase(host, str(pattern)))
        and "_no_schedule" not in labels.get(host, ())
    ]
    if count and count < len(hosts):
        if not any_of:
            return Placed(unknown=f"the {count} hosts that cephadm chose")
        imported.differ(placement.at("count"), "cephadm chose among the hosts; the site has the first")
    return Placed(tuple(hosts[: count or None])) if hosts else Placed(unknown="no host of the file fits the spec")


def _named(entry: object, placement: Keys, imported: Imported) -> str:
    """host, host:network=name, or a map."""
    if isinstance(entry, dict):
        name, more = entry.get("hostname"), entry.get("network") or entry.get("name")
    else:
        name, *more = re.split(r"[:=]", str(entry), maxsplit=1)
    if more:
        imported.differ(placement.at("hosts"), "only the hosts' names carry over, not addresses or daemons' names")
    return host_name(name, placement.at("hosts"))
