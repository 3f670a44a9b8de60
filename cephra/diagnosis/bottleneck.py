"""The bottleneck at a curve's peak: the part that is nearest to what it can do, if one is near at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cephra.diagnosis.curves import Curve, CurvePoint
from cephra.diagnosis.hardware import Hardware, figure_for
from cephra.model.point import WITHOUT_DATA
from cephra.results import figures
from cephra.results.types import Test
from cephra.tools.results import DIRECTIONS

OSD_CPU, CLIENT_CPU, NETWORK, DRIVES, SHARED_CPU = "OSD CPU", "client CPU", "network", "drives", "shared CPU"
UNCLEAR, TOO_FEW_IOS = "unclear", "too few I/Os in flight"
SATURATED, CLEAR_LEAD, STILL_RISING = 0.8, 0.1, 1.1


@dataclass(frozen=True)
class Utilisation:
    part: str
    share: float
    """Of what the part can do."""
    evidence: str


@dataclass(frozen=True)
class Limit:
    part: str
    reason: str
    strains: list[Utilisation]

    @property
    def in_short(self) -> str:
        if self.part == UNCLEAR and self.strains and self.strains[0].share >= SATURATED:
            return f"{UNCLEAR}; {self.strains[0].part} at {self.strains[0].share:.0%}"
        return self.part


def utilisation(point: CurvePoint, rig: Hardware) -> list[Utilisation]:
    """Of the busiest of each kind of part, the greatest first."""
    worst: dict[str, Utilisation] = {}
    for each in sorted((*_cpu(point, rig), *_network(point, rig), *_drives(point, rig)), key=lambda each: -each.share):
        worst.setdefault(each.part, each)
    return list(worst.values())


def of(curve: Curve, rig: Hardware) -> Limit:
    peak, strains = curve.peak, utilisation(curve.peak, rig)
    if peak.test.get("rate_iops"):
        return Limit(UNCLEAR, "The clients were held to a rate.", strains)
    if not (near := [s for s in strains if s.share >= SATURATED and strains[0].share - s.share < CLEAR_LEAD]):
        rising = (
            len(curve.spots) > 1
            and peak is curve.spots[-1]
            and peak.iops.mean > STILL_RISING * curve.spots[-2].iops.mean
        )
        idle = f"No part reached {SATURATED:.0%} utilisation, as far as is known."
        if rising:
            return Limit(TOO_FEW_IOS, f"{idle} Throughput was still rising with the load.", strains)
        return Limit(UNCLEAR, idle, strains)
    if len(near) > 1:
        return Limit(UNCLEAR, f"Several parts are near their limit: {' and '.join(s.part for s in near)}.", strains)
    if near[0].part == SHARED_CPU:
        return Limit(SHARED_CPU, f"At the peak, {near[0].evidence}, and OSDs and clients share it.", strains)
    return Limit(near[0].part, f"At the peak, {near[0].evidence}.", strains)


def _cpu(point: CurvePoint, hardware: Hardware) -> Iterator[Utilisation]:
    if not point.use and point.osd_cpu is not None:
        yield Utilisation(
            SHARED_CPU if hardware.colocated else OSD_CPU,
            point.osd_cpu,
            f"the OSD hosts' CPU was {point.osd_cpu:.0%} busy",
        )
    for host, use in point.use.items():
        roles = host in hardware.osd_hosts, host in hardware.client_hosts
        if part := {(True, True): SHARED_CPU, (True, False): OSD_CPU, (False, True): CLIENT_CPU}.get(roles):
            yield Utilisation(part, use["cpu"], f"the CPU of {host} was {use['cpu']:.0%} busy")


def spread(test: Test, hardware: Hardware) -> tuple[int, int]:
    """How many OSDs a write goes to, and among how many an object's data is divided."""
    pool = hardware.pools.get(test.get("pool", "")) or next(iter(hardware.pools.values()))
    return (pool["erasure"]["k"] + pool["erasure"]["m"], pool["erasure"]["k"]) if pool["erasure"] else (pool["size"], 1)


def _network(point: CurvePoint, hardware: Hardware) -> Iterator[Utilisation]:
    width, stripes = spread(point.test, hardware)
    read, written = point.bytes_per_s * point.read_share, point.bytes_per_s * (1 - point.read_share)
    between_osds = (written * (width - 1) + read * (stripes - 1)) / stripes
    remote = 1 - hardware.colocated / len(hardware.osd_hosts)
    clients = hardware.client_hosts[: point.test.get("clients")]
    traffic: Counter[tuple[str, str, str]] = Counter()
    for hosts, sent, received in ((hardware.osd_hosts, read, written), (clients, written, read)):
        for host in hosts:
            for way, amount in (("sends", sent), ("receives", received)):
                traffic[host, "public", way] += int(amount * remote / len(hosts))
    for host in hardware.osd_hosts:
        for way in ("sends", "receives"):
            traffic[host, "cluster" if (host, "cluster") in hardware.links else "public", way] += int(
                between_osds / len(hardware.osd_hosts)
            )
    for (host, network, way), amount in traffic.items():
        if most := hardware.links.get((host, network)):
            what = f"{host} {way} {figures.throughput(amount)} on the {network} network, replication counted"
            yield Utilisation(NETWORK, amount / most, f"{what}: {amount / most:.0%} of {hardware.links_from}")
    for host, use in point.use.items():
        if most := sum(hardware.links.get((host, network), 0) for network in ("public", "cluster")):
            carried = max(use.get("rx_bytes_per_s", 0), use.get("tx_bytes_per_s", 0))
            what = f"the NICs of {host} carried {figures.throughput(carried)} one way"
            yield Utilisation(NETWORK, carried / most, f"{what}: {carried / most:.0%} of {hardware.links_from}")


def _drives(point: CurvePoint, hardware: Hardware) -> Iterator[Utilisation]:
    """Reads and writes share a drive's time, so their shares add up."""
    if not point.test["block_size"] or point.test.get("mode") in WITHOUT_DATA:
        return
    width, stripes = spread(point.test, hardware)
    key = figure_for(point.test["block_size"])
    total = point.iops.mean if key == "iops" else point.bytes_per_s
    replicas = {"read": 1, "write": width if key == "iops" else width / stripes}
    shares = dict(zip(DIRECTIONS, (point.read_share, 1 - point.read_share), strict=True))
    if not all((way, key) in hardware.drive for way in DIRECTIONS if shares[way]):
        return
    known = [way for way in DIRECTIONS if (way, key) in hardware.drive]
    least = sum(total * shares[way] * replicas[way] / hardware.drives / hardware.drive[way, key] for way in known)
    yield Utilisation(
        DRIVES, least, f"the load asks {least:.0%} of what the drives do in {hardware.drive_from}, replication counted"
    )
    if all(host in point.use for host in hardware.osd_hosts):
        done = {way: sum(point.use[host].get(f"drive_{way}_{key}", 0) for host in hardware.osd_hosts) for way in known}
        share = sum(done[way] / hardware.drives / hardware.drive[way, key] for way in known)
        yield Utilisation(
            DRIVES,
            share,
            f"the drives did {share:.0%} of what they do in {hardware.drive_from}, Ceph's own I/O included",
        )
