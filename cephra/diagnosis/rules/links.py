"""Links that are slow or lose packets under Ceph. A link is judged by the TCP connections that cross it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cephra.diagnosis import bonds
from cephra.diagnosis.case import Case, Observed, added, figure
from cephra.diagnosis.rule import PRACTICE, Rule, Sign
from cephra.diagnosis.siblings import Gap
from cephra.node.evidence.types import Peer
from cephra.results.figures import latency, throughput
from cephra.units import rate_text, size_text

TIMES_SLOWER, LEAST_WAIT_S, LEAST_QUEUED = 2.5, 0.005, 16_000
MOST_OF_THE_LOAD, NEAR_ITS_SPEED = 0.25, 0.7
LOSS, FEWEST_LOST, ERRORS = 0.005, 10, 1e-4
LOSS_COSTS_S = 0.01
"""Linux probes for a lost last packet after two round trips, but no sooner than this."""
FULL_PORT = 0.85
BASELINE = "`salt-run cephra.network_baseline` measures each link with iperf3, without Ceph."


class Way(NamedTuple):
    host: str
    way: str
    """`from` or `to`."""
    own: Peer
    others: Peer
    """The paths that do not touch this host."""


def _ways(point: Observed) -> Iterator[Way]:
    ends: dict[tuple[str, str], list[Peer]] = {}
    for (sender, receiver), peer in point.paths.items():
        ends.setdefault((sender, "from"), []).append(peer)
        ends.setdefault((receiver, "to"), []).append(peer)
    sums, whole = {end: added(peers) for end, peers in ends.items()}, added(list(point.paths.values()))
    for (host, way), own in sums.items():
        touching = added([sums.get((host, "from"), {}), sums.get((host, "to"), {})])
        others: Peer = {
            "sent_bytes_per_s": whole["sent_bytes_per_s"] - touching["sent_bytes_per_s"],
            "segments": whole["segments"] - touching["segments"],
            "retransmitted": whole["retransmitted"] - touching["retransmitted"],
            "queued_bytes": whole["queued_bytes"] - touching["queued_bytes"],
            "sending": whole["sending"] - touching["sending"],
        }
        yield Way(host, way, own, others)


def _pace(peer: Peer) -> float:
    """Of one connection, while it has something to send."""
    return peer["sent_bytes_per_s"] / max(peer["sending"], 1e-3)


def _wait_s(peer: Peer) -> float:
    return peer["queued_bytes"] / max(peer["sent_bytes_per_s"], 1)


def _loss(peer: Peer) -> float:
    return peer["retransmitted"] / max(peer["segments"], 1)


SLOW = Rule(
    "slow_link",
    "A host's link is slower than the others",
    "Check its speed with `ethtool`, its cable and switch port, and any shaping on the host or the switch.",
    PRACTICE,
    test=BASELINE,
    yields_to=("starved_client", "osd_short_of_cpu", "too_few_pgs", "uneven_bond"),
)


def _has_a_full_port(point: Observed, host: str, way: str) -> bool:
    """Whether a port of one of its bonds runs at its speed. Data queues for that port, though the bond has room."""
    for nic in point.hosts.get(host, {}).get("nics", {}).values():
        carried = nic.get("tx_bytes_per_s", 0) if way == "from" else nic.get("rx_bytes_per_s", 0)
        if "bond" in nic and "bits_per_s" in nic and 8 * carried >= FULL_PORT * nic["bits_per_s"]:
            return True
    return False


@SLOW.in_point
def _backed_up(case: Case, point: Observed) -> Iterator[Sign]:
    """A slow link slows every path that crosses it, so only the worst host is named."""
    signs = []
    for host, way, own, others in _ways(point):
        speed = sum(rate for (name, _), rate in case.hardware.nominal.items() if name == host)
        if own["queued_bytes"] < LEAST_QUEUED or _wait_s(own) < LEAST_WAIT_S:
            continue
        said = f"data {way} {host} flows at {throughput(own['sent_bytes_per_s'])}"
        said += f" and waits {latency(_wait_s(own))} to be sent"
        stuck = own["queued_bytes"] / (point.in_flight * (point.result["block_size"] or 4096))
        if (speed and own["sent_bytes_per_s"] > NEAR_ITS_SPEED * speed) or _has_a_full_port(point, host, way):
            continue  # it does what it is built for, and is a limit
        if others["sent_bytes_per_s"] > own["sent_bytes_per_s"] / 10:
            gap = Gap(_pace(own), _pace(others))
            if gap.usual >= TIMES_SLOWER * gap.value and _wait_s(own) >= TIMES_SLOWER * _wait_s(others):
                said += f"; a connection does {throughput(gap.value)}, and between other hosts {throughput(gap.usual)}"
                cost = (1 - 1 / gap.ratio) * own["sending"] / (own["sending"] + others["sending"])
                signs.append(Sign((host,), said, gap, cost, case.interfaces(host)))
        elif stuck >= MOST_OF_THE_LOAD and speed:
            said += f"; {size_text(round(own['queued_bytes']))} is queued, on a link of {rate_text(8 * speed)}"
            signs.append(
                Sign((host,), said, Gap(own["sent_bytes_per_s"], speed), min(stuck, 0.95), case.interfaces(host))
            )
    if worst := max(signs, key=lambda sign: sign.cost or 0, default=None):
        lightest = min((each for each in case.points if each.paths), key=lambda each: each.bytes_per_s)
        if lightest is point or worst.where not in {sign.where for sign in _losses(case, lightest)}:
            yield worst


LOSSY = Rule(
    "lossy_link",
    "A host's link loses packets",
    "Read the errors of `ethtool -S` and of its switch port, and change the cable or the transceiver.",
    PRACTICE,
    test="Watch `nstat TcpRetransSegs` on both ends while iperf3 runs at a tenth of the link's speed.",
    yields_to=("slow_link",),
)


@LOSSY.in_point
def _losses(case: Case, point: Observed) -> Iterator[Sign]:
    """A link that loses packets under a light load too is not merely full."""

    def sign(where: tuple[str, ...], said: str, gap: Gap, lost_per_s: float) -> Sign:
        cost = point.share_of_waiting(lost_per_s * LOSS_COSTS_S)
        return Sign(where, said, gap, cost, case.interfaces(where[0]) if where else None)

    seconds = point.result.get("measured_s") or point.result["runtime_s"]
    lossy = [way for way in _ways(point) if _loss(way.own) >= LOSS and way.own["retransmitted"] >= FEWEST_LOST]
    apart = [way for way in lossy if _loss(way.own) >= 4 * _loss(way.others)]
    if worst := max(apart, key=lambda way: (_loss(way.own), way.own["retransmitted"]), default=None):
        gap = Gap(_loss(worst.own), _loss(worst.others))
        said = f"{gap.value:.1%} of the packets {worst.way} {worst.host} are sent again, and {gap.usual:.2%} elsewhere"
        yield sign((worst.host,), said, gap, worst.own["retransmitted"] / seconds)
        return
    if lossy and _loss(whole := added(list(point.paths.values()))) >= LOSS:
        said = f"{_loss(whole):.1%} of all packets are sent again, on the links of several hosts"
        yield sign((), said, Gap(_loss(whole), LOSS), whole["retransmitted"] / seconds)
    for host, own in point.hosts.items():
        for name, nic in own.get("nics", {}).items():
            dropped, faulty = nic.get("drops_per_s", 0) + nic.get("queue_drops_per_s", 0), nic.get("errors_per_s", 0)
            packets = max(nic.get("packets_per_s", 0), 1)
            if (dropped + faulty) * seconds >= FEWEST_LOST and (
                dropped >= LOSS * packets or faulty >= ERRORS * packets
            ):
                said = f"{name} of {host} drops {dropped / packets:.1%} of its packets,"
                said += f" and {faulty / packets:.2%} are faulty"
                yield sign((host,), said, Gap((dropped + faulty) / packets, LOSS), dropped + faulty)
                break


BOND = Rule(
    "uneven_bond",
    "A bond sends nearly everything through one port",
    "Set `xmit_hash_policy` to layer3+4 on the host, and a hash that takes in the ports on the switch.",
    PRACTICE,
)


@BOND.in_point
def _one_port_full(case: Case, point: Observed) -> Iterator[Sign]:
    for host, own in point.hosts.items():
        nics = own.get("nics", {})
        for bond in {nic["bond"] for nic in nics.values() if "bond" in nic}:
            for way in ("rx", "tx"):
                ports = bonds.sharing_ports(nics, bond, way)
                carried = figure(ports, f"{way}_bytes_per_s")
                used = {name: 8 * rate / ports[name]["bits_per_s"] for name, rate in carried.items()}
                if used and (most := max(used.values())) >= FULL_PORT and (least := min(used.values())) < most / 3:
                    said = f"one port of {bond} on {host} is {most:.0%} full ({way}), and another {least:.0%}"
                    cost = 1 - sum(used.values()) / len(used) / most
                    yield Sign((host,), said, Gap(most, least), cost, f"link {bond}")
