"""What holds a workload back where nothing is broken: a part that does all it can, or too little load."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cephra.diagnosis import bottleneck
from cephra.diagnosis.bottleneck import Limit
from cephra.diagnosis.case import Observed
from cephra.diagnosis.curves import Curve
from cephra.diagnosis.findings import Finding
from cephra.diagnosis.rule import Sureness
from cephra.english import some_of
from cephra.node.evidence.processes import GATEWAYS, MDS
from cephra.results.figures import latency

FULL_THREAD, WORTH_FILLING, SHORTEST_S = 0.9, 0.9, 2
GATEWAYS_SHARE = 0.5
"""Of a saturated host's work."""
BY_PART = {
    bottleneck.SHARED_CPU: (
        "shared_cpu",
        "OSDs and clients share processors, which are saturated",
        "Make the load on other hosts. Until then the figures tell of these processors, not of the cluster.",
    ),
    bottleneck.OSD_CPU: (
        "osd_hosts_cpu",
        "The OSD hosts' processors are saturated",
        "More or faster cores for each drive would raise it, and more drives would not.",
    ),
    bottleneck.CLIENT_CPU: (
        "load_hosts_cpu",
        "A load host's processors are saturated",
        "Add load hosts: the cluster may well do more.",
    ),
    bottleneck.NETWORK: ("network_full", "The network is full", "Faster links or more hosts would raise it."),
    bottleneck.DRIVES: ("drives_full", "The drives do all they can", "More or faster drives would raise it."),
}


class Peak(NamedTuple):
    """A workload at its best."""

    label: str
    curve: Curve
    limit: Limit
    point: Observed | None


@dataclass(frozen=True)
class Held:
    cause: str
    summary: str
    advice: str
    evidence: str
    sureness: Sureness = "likely"
    test: str | None = None
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def in_short(self) -> str:
        parts = {cause: part for part, (cause, _, _) in BY_PART.items()} | {"too_few_ios": bottleneck.TOO_FEW_IOS}
        return parts.get(self.cause, self.cause.replace("_", " "))


def findings(peaks: Sequence[Peak]) -> list[Finding]:
    """One for each cause, with that of most workloads first."""
    found: dict[str, Finding] = {}
    for peak in peaks:
        held = of(peak)
        first: Finding = {
            "cause": held.cause,
            "kind": "limit",
            "summary": held.summary,
            "where": [],
            "part": None,
            "serial": None,
            "evidence": f"{peak.label}: {held.evidence}",
            "figures": held.figures,
            "cost": None,
            "workloads": [],
            "sureness": held.sureness,
            "advice": held.advice,
            "test": held.test,
            "source": None,
        }
        found.setdefault(held.cause, first)["workloads"].append(peak.curve.peak.test["workload"])
    return sorted(found.values(), key=lambda finding: (finding["cause"] == "unclear", -len(finding["workloads"])))


def of(peak: Peak) -> Held:
    limit, best = peak.limit, peak.curve.peak
    shares = {each.part: each.share for each in limit.strains}
    if peak.point and (ran_s := peak.point.result.get("measured_s") or math.inf) < SHORTEST_S:
        said = f"It lasted only {ran_s:.1f} s."
        return _unclear(said, "Make it last longer: raise its `runtime`, or for reads of objects `objects.size`.")
    if peak.point and (held := next(_services(peak.point), None)):
        return held
    if limit.part in BY_PART:
        return Held(*BY_PART[limit.part], limit.reason, figures={"utilisation": shares[limit.part]})
    if best.test.get("rate_iops"):
        return Held("rate_limit", "The clients were held to a rate", "Remove `rate_iops`.", limit.reason, "certain")
    if thread := next(_full_threads(peak.point), None) if peak.point else None:
        return thread
    busiest = max(shares.values(), default=0)
    if 0 < busiest < bottleneck.SATURATED and (limit.part == bottleneck.TOO_FEW_IOS or len(peak.curve.spots) == 1):
        return _too_few(peak, busiest)
    if busiest >= bottleneck.SATURATED:
        return _unclear(limit.reason, "Relieve one of them in an experiment, and see whether the figure rises.")
    said = limit.reason + " More load did not raise it." * (len(peak.curve.spots) > 1)
    if not peak.point or not peak.point.osd_processes:
        return _unclear(said, "Measure again with minions on the OSD hosts, so that their counters are read.")
    return _unclear(said, "Run an experiment with four times the pool's `pg_num`, and one with twice the clients.")


def _unclear(evidence: str, test: str) -> Held:
    return Held("unclear", "The evidence does not tell what limits it", test, evidence, "possible", test)


def _services(point: Observed) -> Iterator[Held]:
    """What stands between the load and the OSDs, and is saturated before them."""
    if any(check["name"] == "generator" and check["passed"] is None for check in point.result.get("checks", ())):
        summary, advice = "One thread of a client is saturated", "Use more clients, each at a lower depth."
        yield Held("client_thread", summary, advice, "A process of cephra-load took nearly all of its one core.")
    for host, mds in point.programs(MDS).items():
        if (share := mds["busiest_thread_share"]) >= FULL_THREAD:
            advice = (
                "Raise `cephfs.active_mds`, and give each client a directory of its own. More cores would not help."
            )
            said = f"The thread {mds['busiest_thread']} of the MDS on {host} was {share:.0%} busy."
            yield Held("mds_thread", "A metadata server is saturated", advice, said, figures={"utilisation": share})
    gateways = point.programs(GATEWAYS)
    for hosts in point.machines:
        cpu, cores = point.processors[hosts[0]], sum(gateways[host]["cores"] for host in hosts if host in gateways)
        if cpu["busy"] >= bottleneck.SATURATED and cores >= GATEWAYS_SHARE * cpu["busy"] * cpu["threads"]:
            advice = "Give them more cores, or hosts of their own with `roles.rgw`. More drives would not raise it."
            said = f"They took {cores:.1f} of the {cpu['threads']} CPU threads of {some_of(hosts)}"
            said += f", which were {cpu['busy']:.0%} busy."
            yield Held("gateways_cpu", "The gateways are short of CPU", advice, said, figures={"cores": cores})


def _full_threads(point: Observed) -> Iterator[Held]:
    for programs, cause, whose, advice in (
        (point.load_tools, "client_thread", "a client", "Use more clients, each at a lower depth."),
        (point.osd_processes, "osd_thread", "an OSD", "Try two OSDs on each drive: `layout.osds_per_drive`."),
    ):
        for name, program in sorted(programs.items(), key=lambda pair: -pair[1]["busiest_thread_share"])[:1]:
            if (share := program["busiest_thread_share"]) >= FULL_THREAD:
                said = f"The thread {program['busiest_thread']} of {name} was {share:.0%} busy."
                yield Held(cause, f"One thread of {whose} is saturated", advice, said, figures={"utilisation": share})


def _too_few(peak: Peak, busiest: float) -> Held:
    """By Little's law. Latency grows with the load, so it is the least that would do."""
    best = peak.curve.peak
    needed = math.ceil(best.in_flight * WORTH_FILLING / busiest)
    depth = math.ceil(needed / best.test["clients"])
    said = f"{best.in_flight:,} I/Os in flight, at {latency(best.lat_mean_s)} each,"
    said += f" keep the busiest part {busiest:.0%} busy."
    advice = f"It takes at least {needed:,} in flight: depth {depth:,} with these clients, or more clients."
    rising = peak.limit.part == bottleneck.TOO_FEW_IOS
    test = None if rising else f"Sweep `queue_depth` up to {2 * depth:,}, and see whether the figure rises."
    figures = {"in_flight": best.in_flight, "needed": needed, "utilisation": busiest}
    summary = "Nothing is saturated: there are too few I/Os in flight"
    return Held("too_few_ios", summary, advice, said, "likely" if rising else "possible", test, figures)
