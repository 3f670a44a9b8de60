"""What limits a curve at its peak: the part that is nearest to what it can do, if one is near at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cephra.report.curves import Curve, Spot
from cephra.report.rig import Rig, figure_for
from cephra.run import figures
from cephra.tools.results import DIRECTIONS

OSD_CPU, CLIENT_CPU, NETWORK, DRIVES, SHARED_CPU = "OSD CPU", "client CPU", "network", "drives", "shared CPU"
UNCLEAR = "unclear"
SATURATED, CLEAR_LEAD, STILL_RISING = 0.8, 0.1, 1.1


@dataclass(frozen=True)
class Strain:
    part: str
    share: float
    """Of what the part can do."""
    evidence: str


@dataclass(frozen=True)
class Limit:
    part: str
    reason: str
    strains: list[Strain]

    @property
    def in_short(self) -> str:
        if self.part == UNCLEAR and self.strains and self.strains[0].share >= SATURATED:
            return f"{UNCLEAR}; {self.strains[0].part} at {self.strains[0].share:.0%}"
        return self.part


def of(curve: Curve, rig: Rig) -> Limit:
    peak = curve.peak
    worst: dict[str, Strain] = {}
    for strain in sorted((*_cpu(peak, rig), *_network(peak, rig), *_drives(peak, rig)), key=lambda each: -each.share):
        worst.setdefault(strain.part, strain)
    strains = list(worst.values())
    if peak.test.get("rate_iops"):
        return Limit(UNCLEAR, "The clients were held to a rate.", strains)
    if not (near := [s for s in strains if s.share >= SATURATED and strains[0].share - s.share < CLEAR_LEAD]):
        rising = (
            len(curve.spots) > 1
            and peak is curve.spots[-1]
            and peak.iops.mean > STILL_RISING * curve.spots[-2].iops.mean
        )
        hint = " Throughput was still rising with the load." * rising
        return Limit(UNCLEAR, f"Nothing that is known reached {SATURATED:.0%} of its limit.{hint}", strains)
    if len(near) > 1:
        return Limit(UNCLEAR, f"Several parts are near their limit: {' and '.join(s.part for s in near)}.", strains)
    if near[0].part == SHARED_CPU:
        return Limit(UNCLEAR, "The processors are saturated, but OSDs and clients share them.", strains)
    return Limit(near[0].part, f"At the peak, {near[0].evidence}.", strains)


def _cpu(spot: Spot, rig: Rig) -> Iterator[Strain]:
    if not spot.use and spot.osd_cpu is not None:
        yield Strain(
            SHARED_CPU if rig.colocated else OSD_CPU, spot.osd_cpu, f"the OSD hosts' CPU was {spot.osd_cpu:.0%} busy"
        )
    for host, use in spot.use.items():
        roles = host in rig.osd_hosts, host in rig.client_hosts
        if part := {(True, True): SHARED_CPU, (True, False): OSD_CPU, (False, True): CLIENT_CPU}.get(roles):
            yield Strain(part, use["cpu"], f"the CPU of {host} was {use['cpu']:.0%} busy")


def _spread(spot: Spot, rig: Rig) -> tuple[int, int]:
    """How many OSDs a write goes to, and among how many an object's data is divided."""
    pool = rig.pools.get(spot.test.get("pool", "")) or next(iter(rig.pools.values()))
    return (pool["erasure"]["k"] + pool["erasure"]["m"], pool["erasure"]["k"]) if pool["erasure"] else (pool["size"], 1)


def _network(spot: Spot, rig: Rig) -> Iterator[Strain]:
    width, stripes = _spread(spot, rig)
    read, written = spot.bytes_per_s * spot.read_share, spot.bytes_per_s * (1 - spot.read_share)
    between_osds = (written * (width - 1) + read * (stripes - 1)) / stripes
    remote = 1 - rig.colocated / len(rig.osd_hosts)
    clients = rig.client_hosts[: spot.test.get("clients")]
    traffic: Counter[tuple[str, str, str]] = Counter()
    for hosts, sent, received in ((rig.osd_hosts, read, written), (clients, written, read)):
        for host in hosts:
            for way, amount in (("sends", sent), ("receives", received)):
                traffic[host, "public", way] += int(amount * remote / len(hosts))
    for host in rig.osd_hosts:
        for way in ("sends", "receives"):
            traffic[host, "cluster" if (host, "cluster") in rig.links else "public", way] += int(
                between_osds / len(rig.osd_hosts)
            )
    for (host, network, way), amount in traffic.items():
        if most := rig.links.get((host, network)):
            what = f"{host} {way} {figures.throughput(amount)} on the {network} network, replication counted"
            yield Strain(NETWORK, amount / most, f"{what}: {amount / most:.0%} of {rig.links_from}")
    for host, use in spot.use.items():
        if most := sum(rig.links.get((host, network), 0) for network in ("public", "cluster")):
            carried = max(use.get("rx_bytes_per_s", 0), use.get("tx_bytes_per_s", 0))
            what = f"the NICs of {host} carried {figures.throughput(carried)} one way"
            yield Strain(NETWORK, carried / most, f"{what}: {carried / most:.0%} of {rig.links_from}")


def _drives(spot: Spot, rig: Rig) -> Iterator[Strain]:
    """Reads and writes share a drive's time, so their shares add up."""
    width, stripes = _spread(spot, rig)
    key = figure_for(spot.test["block_size"])
    total = spot.iops.mean if key == "iops" else spot.bytes_per_s
    copies = {"read": 1, "write": width if key == "iops" else width / stripes}
    shares = dict(zip(DIRECTIONS, (spot.read_share, 1 - spot.read_share), strict=True))
    if not all((way, key) in rig.drive for way in DIRECTIONS if shares[way]):
        return
    known = [way for way in DIRECTIONS if (way, key) in rig.drive]
    least = sum(total * shares[way] * copies[way] / rig.drives / rig.drive[way, key] for way in known)
    yield Strain(
        DRIVES, least, f"the load asks {least:.0%} of what the drives do in {rig.drive_from}, replication counted"
    )
    if all(host in spot.use for host in rig.osd_hosts):
        done = {way: sum(spot.use[host].get(f"drive_{way}_{key}", 0) for host in rig.osd_hosts) for way in known}
        share = sum(done[way] / rig.drives / rig.drive[way, key] for way in known)
        yield Strain(
            DRIVES, share, f"the drives did {share:.0%} of what they do in {rig.drive_from}, Ceph's own I/O included"
        )
