"""Works out which hosts the placement of a cephadm service spec means, and gives them a role."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping
from typing import NamedTuple

from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import Section, parse_host_name, redact
from cephra.ra.tree import Tree

HostLabels = Mapping[str, list[str]]
"""The labels of each host that the files list."""


class Placement(NamedTuple):
    """The hosts of a spec. Exactly one of the three fields is set."""

    hosts: tuple[str, ...] = ()
    target: str | None = None
    """A Salt target."""
    hint: str | None = None
    """The hosts in words, where the file does not tell which they are."""


def put_role(role: str, placement: Placement, where: str, imported: Imported) -> None:
    """Give a role to the hosts of a placement, or leave the user a hint if they are not known."""
    if placement.hint:
        reason = "the file does not name these hosts; import `ceph orch host ls` with it"
        imported.leave_out(f"{where}.placement", reason)
        imported.hints[f"roles.{role}"] = placement.hint
    else:
        imported.put("roles", role, value=placement.target or list(placement.hosts) or None)


def resolve_placement(spec: Section, labels: HostLabels, imported: Imported, may_choose: bool) -> Placement:
    """Return the hosts of a spec. With `may_choose`, a count may be filled with the first hosts that fit."""
    section = spec.get_section("placement")
    named_hosts = [_parse_host_entry(entry, section, imported) for entry in section.get_list("hosts")]
    label = section.get("label")
    pattern = section.get("host_pattern") or spec.get("host_pattern")
    count = section.get_int("count", 0)
    section.leave_out_unread(imported)

    if isinstance(pattern, dict) and str(pattern.get("pattern_type", "fnmatch")).lower() == "fnmatch":
        pattern = pattern.get("pattern", {})
    if isinstance(pattern, dict | list):
        return Placement(hint="the hosts that fit the spec's regular expression")
    unread = section.list_unread()
    has_unknown_key = bool(unread) and unread[0] != "count_per_host"
    if has_unknown_key or not (named_hosts or label or pattern or may_choose):
        return Placement(hint="the spec does not say which hosts")
    if not labels and (label or not named_hosts):
        return _resolve_without_host_list(label, pattern, count)

    hosts = [host for host in dict.fromkeys(named_hosts or labels) if _fits(host, labels, label, pattern)]
    if not hosts:
        return Placement(hint="no host of the file fits the spec")
    if count and count < len(hosts):
        if not may_choose:
            return Placement(hint=f"the {count} hosts that cephadm chose")
        imported.note_difference(section.locate("count"), "cephadm chose among the hosts; the site has the first")
        hosts = hosts[:count]
    return Placement(hosts=tuple(hosts))


def _resolve_without_host_list(label: Tree, pattern: Tree, count: int) -> Placement:
    """Return a pattern without wildcards as a Salt target, and any other placement as a hint.

    As a Salt target, a wildcard would also reach minions that were never in the cluster.
    """
    if pattern and not label and not count and re.fullmatch(r"([\w.-]|\[[\w-]+\])+", str(pattern), re.ASCII):
        return Placement(target=str(pattern))
    hint = "the cluster's hosts"
    if label:
        hint += f" with the label {redact(label)}"
    if pattern and re.fullmatch(r"[\w.*?\[\]-]{1,80}", str(pattern)):
        hint += f" that fit {pattern}"
    if count:
        hint = f"{count} of {hint}"
    return Placement(hint=hint)


def _fits(host: str, labels: HostLabels, label: Tree, pattern: Tree) -> bool:
    host_labels = labels.get(host, ())
    if label and str(label) not in host_labels:
        return False
    if pattern and not fnmatch.fnmatchcase(host, str(pattern)):
        return False
    return "_no_schedule" not in host_labels


def _parse_host_entry(entry: object, section: Section, imported: Imported) -> str:
    """Return the host's name in an entry of `hosts`, which is `host`, `host:network=name` or a map."""
    where = section.locate("hosts")
    if isinstance(entry, dict):
        name = entry.get("hostname")
        has_details = bool(entry.get("network") or entry.get("name"))
    else:
        name, *details = re.split(r"[:=]", str(entry), maxsplit=1)
        has_details = bool(details)
    if has_details:
        imported.note_difference(where, "only the hosts' names carry over, not addresses or daemons' names")
    return parse_host_name(name, where)
