"""Which OSDs a CRUSH rule places data on."""

from __future__ import annotations

import math
from collections.abc import Iterator

from cephra.errors import CephraError
from cephra.node.ceph.replies import CrushDump
from cephra.node.inventory.types import CrushRule

REPLICATED = 1


class Crush:
    """A CRUSH map. Its items are numbered: OSDs from 0 upwards, and buckets from -1 downwards."""

    def __init__(self, dump: CrushDump) -> None:
        self._buckets = {bucket["id"]: bucket for bucket in dump["buckets"]}
        self._rules = {rule["rule_id"]: rule for rule in dump["rules"]}

    def chosen(self, name: str | None, default: int, key: str = "cephra.existing.crush_rule") -> int:
        """Find the replicated rule of this name, or else the one that Ceph would give a new pool."""
        known = {rule["rule_name"]: number for number, rule in self._rules.items() if rule["type"] == REPLICATED}
        if not known or (name is not None and name not in known):
            has = ", ".join(known) or "none"
            raise CephraError(f"{key}: no replicated rule {name or ''}; the cluster has {has}")
        if name:
            return known[name]
        return default if default in known.values() else min(known.values())

    def osds(self, rule: int) -> set[int]:
        return {item for item in self._reached(rule) if item >= 0}

    def describe(self, rule: int) -> CrushRule:
        steps = self._rules[rule]["steps"]
        root, _, device_class = next(step["item_name"] for step in steps if step["op"] == "take").partition("~")
        kind = [step["type"] for step in steps if step["op"].startswith("choose") and "type" in step][-1]
        domains = [item for item in self._reached(rule) if self._kind(item) == kind and self._has_osds(item)]
        return {
            "name": self._rules[rule]["rule_name"],
            "root": root,
            "device_class": device_class,
            "failure_domain": kind,
            "domains": len(domains),
        }

    def failure_domains(self, rule: int) -> tuple[str, int | None, list[set[int]]]:
        """Give the largest kind of bucket that a rule spreads over, how many it takes at most, and the OSDs of each."""
        steps = self._rules[rule]["steps"]
        choices = [step for step in steps if step["op"].startswith("choose") and "type" in step]
        kind = choices[0]["type"] if choices else "osd"
        domains: dict[str, set[int]] = {}
        for item in sorted(self._reached(rule)):
            if item >= 0 and kind == "osd":
                domains[f"osd.{item}"] = {item}
            elif item < 0 and self._buckets[item]["type_name"] == kind:
                # A host has a bucket for each device class, such as node1~ssd.
                name = self._buckets[item]["name"].partition("~")[0]
                domains.setdefault(name, set()).update(osd for osd in self._below(item) if osd >= 0)
        # Zero or less means as many as the pool has copies.
        counts = [step.get("num", 0) for step in choices if step["type"] == kind]
        most = sum(counts) if counts and min(counts) > 0 else None
        return kind, most, [osds for osds in domains.values() if osds]

    def count_copies_in_domain(self, rule: int) -> int:
        """Count the copies or chunks that a rule puts into each failure domain: 2 for two hosts in each datacenter."""
        counts = []
        for step in self._rules[rule]["steps"]:
            if step["op"] == "emit":
                break
            if step["op"].startswith("choose") and "type" in step:
                counts.append(step.get("num", 0))
        return math.prod(max(count, 1) for count in counts[1:])

    def _reached(self, rule: int) -> set[int]:
        tops = (step["item"] for step in self._rules[rule]["steps"] if step["op"] == "take")
        return {item for top in tops for item in self._below(top)}

    def _kind(self, item: int) -> str:
        return self._buckets[item]["type_name"] if item < 0 else "osd"

    def _has_osds(self, item: int) -> bool:
        return max(self._below(item)) >= 0

    def _below(self, item: int) -> Iterator[int]:
        """Give an item, and all below it that have a weight."""
        yield item
        if item >= 0:
            return
        for child in self._buckets[item]["items"]:
            if child["weight"] > 0:
                yield from self._below(child["id"])
