"""The cluster as found: all that the checks may look at, whether it comes from a run or from `ceph report`."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from cephra.diagnosis.findings import Finding
from cephra.model.cluster_maps import ClusterMaps, MappedOsd, MappedPool, OsdAnswers
from cephra.model.osd_state import OsdState
from cephra.model.redundancy import Redundancy
from cephra.node.ceph.releases import Version, find_version
from cephra.node.ceph.sharing import MANAGERS_POOLS
from cephra.node.inventory.types import Inventory
from cephra.results.head import Health, HealthCheck, Option

Part = TypeVar("Part")


class NotRecorded(Exception):
    """A check needs data that the run or the file lacks."""


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """What is known of a cluster. A part that is None is not known, and a check gets at it through `require`."""

    today: datetime.date
    """The day for which a release's end of life is judged."""
    why_unknown: str
    """Why parts are None, like `the run has no record of it`."""
    is_after_test: bool = False
    """Whether cephra has just measured it, which sets off some harmless health checks."""
    is_lab: bool = False
    health: Health | None = None
    health_details: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By code, the lines of `ceph health detail`. Runs do not keep them."""
    redundancy: Redundancy | None = None
    maps: ClusterMaps | None = None
    osd_state: OsdState | None = None
    osd_answers: OsdAnswers | None = None
    kept_maps: int | None = None
    versions: Mapping[str, Mapping[str, int]] | None = None
    """For each kind of daemon, how many run each version."""
    options: Sequence[Option] | None = None
    """The monitors' database."""
    inventories: Mapping[str, Inventory] | None = None
    findings: Sequence[Finding] = ()
    """What the diagnosis has found under load. The audit does not repeat it."""

    def require(self, part: Part | None) -> Part:
        """Give a part of the cluster, or else end the check that asks for it as not checked."""
        if part is None:
            raise NotRecorded(self.why_unknown)
        return part

    def list_findings(self, cause: str) -> list[Finding]:
        return [finding for finding in self.findings if finding["cause"] == cause]

    def list_blamed(self, cause: str) -> set[str]:
        """List the hosts and OSDs that a finding with this cause names."""
        return {place for finding in self.list_findings(cause) for place in finding["where"]}

    def has_health_check(self, code: str) -> bool:
        return self.health is not None and code in self.health["checks"]

    @cached_property
    def known_versions(self) -> list[Version]:
        """The versions that the daemons run, oldest first."""
        versions = {find_version(text) for of_kind in (self.versions or {}).values() for text in of_kind}
        return sorted(version for version in versions if version)

    @cached_property
    def osds_in(self) -> dict[str, MappedOsd]:
        """The OSDs that are in, by name."""
        return {osd["name"]: osd for osd in self.require(self.maps)["osds"] if osd["is_in"]}

    @cached_property
    def client_pools(self) -> list[MappedPool]:
        """All pools but the manager's, which is tiny and holds no client's data."""
        return [pool for pool in self.require(self.maps)["pools"] if pool["name"] not in MANAGERS_POOLS]

    @cached_property
    def osds_by_rule(self) -> dict[int, list[MappedOsd]]:
        """For each CRUSH rule that a pool uses, the OSDs that it reaches and that are in."""
        return {
            rule["id"]: [self.osds_in[name] for name in rule["osds"] if name in self.osds_in]
            for rule in self.require(self.maps)["rules"]
        }

    @cached_property
    def rules_in_parts(self) -> set[int]:
        """The rules that take their OSDs from several places, as for two sites or for a first copy on flash."""
        return {rule["id"] for rule in self.require(self.maps)["rules"] if len(set(rule["roots"])) > 1}

    @cached_property
    def peer_groups(self) -> list[list[MappedOsd]]:
        """Groups of OSDs that serve the same pools, and so should carry alike. One that serves none is left out."""
        in_use = {pool["rule"] for pool in self.client_pools}
        rules_by_osd: dict[str, list[int]] = {}
        for rule in sorted(in_use):
            for osd in self.osds_by_rule.get(rule, ()):
                rules_by_osd.setdefault(osd["name"], []).append(rule)

        groups: dict[object, list[MappedOsd]] = {}
        for name, rules in rules_by_osd.items():
            osd = self.osds_in[name]
            # A rule in parts may give each device class another number of copies.
            device_class = osd["device_class"] if self.rules_in_parts.intersection(rules) else None
            groups.setdefault((tuple(rules), device_class), []).append(osd)
        return list(groups.values())


def is_disk(osd: MappedOsd) -> bool:
    """Tell whether an OSD is on a spinning disk. Its class counts first, as an SSD behind RAID may claim to spin."""
    if osd["device_class"] in ("ssd", "nvme"):
        return False
    return osd["device_class"] == "hdd" or osd["is_rotational"]


def list_names(osds: Sequence[MappedOsd]) -> list[str]:
    return [osd["name"] for osd in osds]


def get_message(about: HealthCheck) -> str:
    return about["summary"]["message"] if "summary" in about else ""
