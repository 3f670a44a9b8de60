"""What the tests of single parts show: of bare drives, of each OSD by itself, and of the network without Ceph."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence

from cephra.diagnosis import siblings
from cephra.diagnosis.baseline_findings import ALIKE, OF_DATA_SHEET, is_held_by_cpu
from cephra.diagnosis.case import Case
from cephra.diagnosis.rule import PRACTICE, Rule, Sign
from cephra.diagnosis.rules import drives, links
from cephra.diagnosis.siblings import Gap
from cephra.results import figures, iterations
from cephra.results.types import Result
from cephra.tools.results import both_ways
from cephra.units import rate_text

TIMES_SLOWER, AMONG_MANY = 2.5, 1.18
OSD_AMONG_MANY = 1.5
"""An OSD's own test lasts under a second, and varies more than fio's."""
SYNC_WRITE_S = 0.0005
"""A drive that may acknowledge from its cache takes tens of microseconds, and one that must not, milliseconds."""
TOGETHER, FAR_S = 0.6, 0.0005


def _when(result: Result) -> str:
    return f", in run {result['reused_from']}" if "reused_from" in result else ""


def _of_drive(case: Case, result: Result, said: str, gap: Gap) -> Sign:
    host, serial = result["host"], result["drive"]
    own = (
        [drive for drive in case.survey.drives(host) if drive["id"] == serial] if host in case.survey.inventory else []
    )
    osds = [f"osd.{volume['osd']}" for drive in own for volume in drive["volumes"] if volume["osd"] is not None]
    named = None if serial == result["path"] else serial
    return Sign((host, *dict.fromkeys(osds)), said + _when(result), gap, None, f"drive {result['path']}", named)


def _is_outdone(case: Case, result: Result) -> bool:
    """An earlier run's figure does not speak against a part that this run has seen at work."""
    return "reused_from" in result and any(point.osds for point in case.points)


@drives.SLOW.in_run
def _bare_drive(case: Case) -> Iterator[Sign]:
    results = [each for each in iterations.valid(case.run["drives"]) if not _is_outdone(case, each)]
    for group in iterations.grouped(results, lambda result: tuple(map(result.get, ALIKE))).values():
        rates = {number: both_ways(result)["iops"] for number, result in enumerate(group)}
        for number, gap in siblings.below(rates, TIMES_SLOWER, AMONG_MANY):
            said = f"bare, it does {figures.count(gap.value)} IOPS of {group[number]['workload']}"
            yield _of_drive(case, group[number], f"{said}, and its siblings {figures.count(gap.usual)}", gap)


@drives.SLOW.in_run
def _osd_by_itself(case: Case) -> Iterator[Sign]:
    results = [each for each in case.run.get("osd_bench", ()) if not _is_outdone(case, each)]
    for group in iterations.grouped(results, lambda result: result["workload"]).values():
        tests = {result["osd"]: result for result in group}
        rates = {osd: both_ways(result)["iops"] for osd, result in tests.items() if result["valid"]}
        slow: dict[str, Gap | None] = {osd: None for osd in tests if osd not in rates}
        for osd, gap in (slow | dict(siblings.below(rates, TIMES_SLOWER, OSD_AMONG_MANY))).items():
            result, said = tests[osd], "; ".join(tests[osd]["problems"])
            if gap:
                said = f"does {figures.count(gap.value)} IOPS of {result['workload']},"
                said += f" and its siblings {figures.count(gap.usual)}"
            part, serial = f"drive {result['path']}", result.get("drive")
            yield Sign((result["host"], osd), f"by itself, {osd} {said}{_when(result)}", gap, None, part, serial)


RATING = Rule(
    "below_data_sheet",
    "A drive is far below its data sheet",
    "Check its firmware, its PCIe link, and that it was trimmed or formatted before the test.",
    "The drive's data sheet, as the settings give it",
    test="Run `orch.baseline` with `baseline.drives.alone: true`: the host may not carry all its drives at once.",
    always_yields_to=("slow_drive",),
)


@RATING.in_run
def _below_its_rating(case: Case) -> Iterator[Sign]:
    results = [each for each in iterations.valid(case.run["drives"]) if each.get("share_of_data_sheet")]
    for group in iterations.grouped(results, lambda each: (each["host"], each["drive"], each["mode"])).values():
        best = max(group, key=lambda result: result["share_of_data_sheet"] or 0)
        if (share := best["share_of_data_sheet"] or 0) < OF_DATA_SHEET:
            yield _of_drive(case, best, f"it reaches {share:.0%} of its rating in {best['workload']}", Gap(share, 1))


UNPROTECTED = Rule(
    "slow_sync_writes",
    "A drive is slow at synchronous writes, as those without power-loss protection are",
    "Use drives with power-loss protection. If this one has it, turn its volatile write cache off.",
    PRACTICE,
    test="Look up the model's data sheet, and `vwc` in `nvme id-ctrl`.",
)


@UNPROTECTED.in_run
def _waits_for_flash(case: Case) -> Iterator[Sign]:
    """A virtual drive has no model, and no such protection to lack."""
    for result in iterations.valid(case.run["drives"]):
        if result.get("sync") and result["model"] and (took := both_ways(result)["lat_mean_s"] or 0) >= SYNC_WRITE_S:
            said = f"a synchronous 4 KiB write takes {figures.latency(took)}; with that protection it is under"
            yield _of_drive(case, result, f"{said} {figures.latency(SYNC_WRITE_S)}", Gap(took, SYNC_WRITE_S))


def _paths(case: Case, together: bool = False) -> Iterator[list[Result]]:
    paths = [each for each in iterations.valid(case.run["network"]) if each.get("together", False) == together]
    yield from iterations.grouped([p for p in paths if not _is_outdone(case, p)], lambda p: p["workload"]).values()


def _best(paths: Sequence[Result], end: str, values: Sequence[float]) -> dict[str, float]:
    """A path is as slow as its slower end, so a host's best one tells of the host."""
    found: dict[str, float] = {}
    for path, value in zip(paths, values, strict=True):
        host = path["source"] if end == "from" else path["target"]
        found[host] = max(found.get(host, 0), value)
    return found


@links.SLOW.in_run
def _bare_link(case: Case) -> Iterator[Sign]:
    for paths in _paths(case):
        for end in ("from", "to"):
            rates = _best(paths, end, [path["bits_per_s"] or 0 for path in paths])
            shares = _best(paths, end, [path.get("share_of_link") or 0 for path in paths])
            for host, gap in siblings.below(shares if all(shares.values()) else rates, TIMES_SLOWER, AMONG_MANY):
                usual = rates[host] * gap.ratio
                said = f"iperf3 carries {rate_text(rates[host])} {end} {host}, and {rate_text(usual)} on links like it"
                yield Sign((host,), said + _when(paths[0]), Gap(rates[host], usual), None, case.interfaces(host))


FAR = Rule(
    "slow_round_trip",
    "Round trips to a host take long",
    "Check its route, its NIC's interrupt coalescing (`ethtool -c`), and its C-states.",
    PRACTICE,
    test="Compare `ping` to it with `ping` to a sibling, from one host.",
)


@FAR.in_run
def _round_trips(case: Case) -> Iterator[Sign]:
    for paths in _paths(case):
        timed = [path for path in paths if path.get("rtt_s")]
        nearness = _best(timed, "to", [1 / (path["rtt_s"] or 1) for path in timed])
        for host, gap in siblings.above({host: 1 / value for host, value in nearness.items()}, 4):
            if gap.value >= FAR_S:
                said = f"one to {host} takes {figures.latency(gap.value)}, and to others {figures.latency(gap.usual)}"
                yield Sign((host,), said + _when(paths[0]), gap, None, case.interfaces(host))


FABRIC = Rule(
    "congested_fabric",
    "The network is slower when all hosts send at once",
    "Check the uplinks between the switches, and the bonds' hashing. For one host, its NIC's slot.",
    PRACTICE,
    test="Watch the drops and the use of the switches' uplinks during `salt-run cephra.network_baseline`.",
    always_yields_to=("slow_link", "lossy_link"),
)


def _has_bond(case: Case, host: str) -> bool:
    addresses = case.survey.inventory[host]["addresses"] if host in case.survey.inventory else []
    return any("port_bits_per_s" in link for link in addresses)


@FABRIC.in_run
def _all_at_once(case: Case) -> Iterator[Sign]:
    singly = [path for paths in _paths(case) for path in paths]
    for paths in _paths(case, together=True):
        own = [path for path in singly if paths[0]["workload"].startswith(path["workload"])]
        sends, takes = (_best(own, end, [path["bits_per_s"] or 0 for path in own]) for end in ("from", "to"))
        slow = []
        for path in paths:
            alone = min(sends.get(path["source"], 0), takes.get(path["target"], 0))
            # A bond's best path may have had several ports, by the luck of the hash. This one can count on one.
            if _has_bond(case, path["source"]) or _has_bond(case, path["target"]):
                alone = min(alone, path.get("link_bits_per_s") or alone)
            rate = path["bits_per_s"] or 0
            if rate < TOGETHER * alone and not is_held_by_cpu(path):
                slow.append((path, Gap(rate, alone)))
        if slow:
            gap = Gap(*(statistics.median(each[side] for _, each in slow) for side in (0, 1)))
            said = (
                f"{len(slow)} of {len(paths)} paths fall to {rate_text(gap.value)}, from {rate_text(gap.usual)} alone"
            )
            common = set.intersection(*({path["source"], path["target"]} for path, _ in slow))
            yield Sign(tuple(sorted(common)), said + _when(paths[0]), gap)
