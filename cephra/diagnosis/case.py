"""All that a rule may look at: a run, its hardware, and each point with the evidence of all its hosts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cephra.diagnosis.curves import is_large
from cephra.diagnosis.hardware import Hardware
from cephra.node.ceph.replies import models_and_serials
from cephra.node.evidence.types import ClientRate, DriveWork, Evidence, Osd, Peer, Processors, Program
from cephra.plan.survey import Survey
from cephra.results.folder import Shown
from cephra.results.samples import EvidenceRow
from cephra.results.types import Result, in_flight
from cephra.tools.results import both_ways

SAME_BOOT_S = 1e-5
COVERED = 0.7
"""A load that ended sooner than this share of the counters' time has left mostly idleness in them."""


@dataclass
class Observed:
    """One attempt at a point. An invalid one counts too: a fault may be why it is."""

    result: Result
    hosts: dict[str, Evidence] = field(default_factory=dict)
    """By minion."""
    osds: dict[str, Osd] = field(default_factory=dict)
    """The `host` of each is its minion, if it has one."""
    clients: list[ClientRate] = field(default_factory=list)
    paths: dict[tuple[str, str], Peer] = field(default_factory=dict)
    """By sender and receiver."""
    errors: list[str] = field(default_factory=list)

    @cached_property
    def iops(self) -> float:
        return both_ways(self.result).get("iops", 0)

    @cached_property
    def bytes_per_s(self) -> float:
        return both_ways(self.result).get("bytes_per_s", 0)

    @property
    def in_flight(self) -> int:
        return in_flight(self.result)

    @property
    def is_large(self) -> bool:
        return is_large(self.result)

    @property
    def is_direct(self) -> bool:
        """Whether its I/Os are all that the OSDs get of the test. A gateway, an MDS or a clone adds more."""
        result = self.result
        through_service = result.get("tool") == "s3" or not result["block_size"]
        return not (through_service or "beside" in result or "image" in result.get("options", {}))

    @property
    def is_one_for_one(self) -> bool:
        """Whether each of its I/Os is one operation of an OSD."""
        adds = self.result.get("options", {}).keys() & {"sizes", "filesystem", "flush_every"}
        return self.is_direct and not self.is_large and not adds

    @cached_property
    def processors(self) -> dict[str, Processors]:
        return {host: own["processors"] for host, own in self.hosts.items() if "processors" in own}

    @cached_property
    def osd_processes(self) -> dict[str, Program]:
        found = {name: each for own in self.hosts.values() for name, each in own.get("own", {}).items()}
        return {name: each for name, each in found.items() if name in self.osds}

    @cached_property
    def load_tools(self) -> dict[str, Program]:
        return self.programs("load")

    def programs(self, role: str) -> dict[str, Program]:
        """By host: the `load` tools, `rgw` or `mds`."""
        return {host: own["own"][role] for host, own in self.hosts.items() if role in own.get("own", {})}

    @cached_property
    def machines(self) -> list[list[str]]:
        """The hosts, in groups that share their processors."""
        groups: list[list[str]] = []
        booted = {host: own["booted"] for host, own in self.hosts.items() if "booted" in own}
        for host in sorted(booted, key=lambda host: booted[host]):
            if groups and booted[host] - booted[groups[-1][-1]] < SAME_BOOT_S:
                groups[-1].append(host)
            else:
                groups.append([host])
        return groups

    def ops(self, osd: str) -> float:
        """A second, from clients."""
        return self.osds[osd].get("reads_per_s", 0) + self.osds[osd].get("writes_per_s", 0)

    def place(self, osd: str) -> tuple[str, ...]:
        return tuple(filter(None, (self.osds[osd].get("host"), osd)))

    def drives_of(self, osd: str) -> dict[str, DriveWork]:
        own, devices = self.hosts.get(self.osds[osd].get("host", ""), {}), set(self.osds[osd].get("devices", ()))
        return {name: each for name, each in own.get("drives", {}).items() if devices & set(each.get("devices", ()))}

    def osds_on(self, host: str, drive: str) -> list[str]:
        return [name for name, osd in self.osds.items() if osd.get("host") == host and drive in self.drives_of(name)]

    def drive_of(self, osd: str) -> tuple[str, str | None]:
        """In words, and its serial number. Where no minion sees it, the OSD may know that."""
        for name, drive in self.drives_of(osd).items():
            return f"drive {drive['path']}", None if name == drive["path"] else name
        model, serial = next(iter(models_and_serials(self.osds[osd].get("device_ids", "")).values()), ("", ""))
        devices = ", ".join(f"/dev/{name}" for name in self.osds[osd].get("devices", ()))
        return f"drive {devices}".strip(), serial if model else None

    def share_of_waiting(self, count: float) -> float:
        """What part of the clients' I/Os in flight so many are."""
        return min(max(count, 0) / self.in_flight, 0.95)


def observed(result: Result, rows: Iterable[EvidenceRow], survey: Survey) -> Observed:
    point, minions = Observed(result), survey.minions()
    ran_s = result.get("ended", 0) - result.get("started", 0) - result.get("ramp_s", 0)
    for row in rows:
        point.clients += row.get("clients", ())
        point.errors += [f"{row['host']}: {row['error']}"] if "error" in row else ()
        if "health" in row or min(result.get("measured_s") or ran_s, ran_s) >= COVERED * row.get("seconds", 0):
            point.hosts.setdefault(row["host"], {}).update(row)
            for name, osd in row.get("osds", {}).items():
                point.osds[name] = {**osd, "host": minions.get(host := osd.get("host", ""), host)}
    owners = {address: osd["host"] for osd in point.osds.values() for address in osd.get("addresses", ())}
    owners |= {link["address"]: host for host, facts in survey.inventory.items() for link in facts["addresses"]}
    for host, own in point.hosts.items():
        for address, peer in own["tcp"]["peers"].items() if "tcp" in own else ():
            if (other := owners.get(address, host)) != host:
                point.paths[host, other] = added([point.paths.get((host, other), {}), peer])
    return point


def added(peers: Sequence[Peer]) -> Peer:
    sent = sum(peer.get("sent_bytes_per_s", 0) for peer in peers)
    return {
        "sent_bytes_per_s": sent,
        "segments": sum(peer.get("segments", 0) for peer in peers),
        "retransmitted": sum(peer.get("retransmitted", 0) for peer in peers),
        "queued_bytes": sum(peer.get("queued_bytes", 0) for peer in peers),
        "sending": sum(peer.get("sending", 0) for peer in peers),
        "rtt_s": sum(peer.get("rtt_s", 0) * peer.get("sent_bytes_per_s", 0) for peer in peers) / (sent or 1),
    }


def figure(parts: Mapping[str, Mapping[str, object]], key: str) -> dict[str, float]:
    """One figure of each part that has it."""
    return {name: value for name, part in parts.items() if isinstance(value := part.get(key), int | float)}


@dataclass(frozen=True)
class Case:
    run: Shown
    """With the baselines of an earlier run, where it has none of its own."""
    survey: Survey
    hardware: Hardware
    points: Sequence[Observed]
    bare: Sequence[Observed] = ()
    """The tests of all bare drives together."""

    @cached_property
    def osd_places(self) -> dict[str, tuple[str, ...]]:
        """Also without evidence, where the inventory tells."""
        drives = ((host, drive) for host in self.survey.hosts("osd") for drive in self.survey.drives(host))
        numbers = ((host, volume["osd"]) for host, drive in drives for volume in drive["volumes"])
        found: dict[str, tuple[str, ...]] = {f"osd.{n}": (host, f"osd.{n}") for host, n in numbers if n is not None}
        return found | {osd: point.place(osd) for point in self.points[-1:] for osd in point.osds}

    def interfaces(self, host: str) -> str:
        """In words, those that carried the load."""
        names = {name for point in self.points[:3] for name in point.hosts.get(host, {}).get("nics", ())}
        return f"link {', '.join(sorted(names))}".strip()
