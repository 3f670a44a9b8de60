"""Settings of Ceph that cost speed."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Mapping

from cephra.diagnosis import siblings
from cephra.diagnosis.bottleneck import spread
from cephra.diagnosis.case import Case, Observed, figure
from cephra.diagnosis.rule import ONE_TIB, PRACTICE, Rule, Sign
from cephra.diagnosis.rules.processors import LOGGERS
from cephra.diagnosis.siblings import Gap
from cephra.english import counted, some_of
from cephra.results.figures import count

FAR_TOO_FEW, FEW, UNEVEN, MANY_OSDS = 12, 50, 1.3, 6
"""An OSD has eight shards, and a placement group keeps one of them busy at most."""
VERBOSE, VERBOSE_IN_MEMORY = 5, 10
DEFAULT_IOPS, FEWEST_IOPS, MOST_IOPS = 21_500, 1000, 400_000
"""For an SSD. Ceph itself believes a measurement between 1,000 and 80,000."""
MCLOCK_DOCS = "https://docs.ceph.com/en/latest/rados/configuration/mclock-config-ref/"

PGS = Rule(
    "too_few_pgs",
    "The pool has too few placement groups",
    "Raise its `pg_num` to at least 100 copies for each OSD, or leave it out of the settings.",
    ONE_TIB,
)


@PGS.in_point
def _few_for_each_osd(case: Case, point: Observed) -> Iterator[Sign]:
    pool, osds = case.hardware.pools.get(name := point.result.get("pool", "")), case.run["osds"]
    if not pool or not pool["pg_num"]:
        return
    width, _ = spread(point.result, case.hardware)
    each, ops = pool["pg_num"] * width / osds, [point.ops(osd) for osd in point.osds]
    uneven = max(ops) / statistics.fmean(ops) if any(ops) else None
    if each < FAR_TOO_FEW or (each < FEW and osds >= MANY_OSDS and (uneven or 0) >= UNEVEN):
        said = f"pool {name} has {counted(pool['pg_num'], 'placement group')}, which is {each:.2g} copies for each OSD"
        said += f"; the busiest OSD has {uneven:.1f} times the mean load" if uneven else ""
        yield Sign((), said, Gap(each, 100), max(1 - 1 / uneven, 1 - min(each / 8, 1)) if uneven else None)


DEBUG = Rule(
    "debug_logging",
    "Debug logging is on",
    "Take it out with `ceph config rm`; `ceph config show osd.N` tells where it is set.",
    PRACTICE,
)


def _verbose(options: Mapping[str, str]) -> list[str]:
    found = []
    for name, value in options.items():
        if name.startswith("debug_") and (levels := re.fullmatch(r"(\d+)(?:/(\d+))?", value)):
            logged, kept = int(levels[1]), int(levels[2] or 0)
            if logged >= (1 if name == "debug_ms" else VERBOSE) or kept >= VERBOSE_IN_MEMORY:
                found.append(f"{name}={value}")
    return found


@DEBUG.in_point
def _osds_log(case: Case, point: Observed) -> Iterator[Sign]:
    loud = {name: found for name, osd in point.osds.items() if (found := _verbose(osd.get("options", {})))}
    for osds in [list(loud)] if loud and len(loud) == len(point.osds) else [[name] for name in loud]:
        who, hosts = osds[0] if len(osds) == 1 else "every OSD", {point.osds[name]["host"] for name in osds}
        said, cost = f"{who} runs with {some_of(loud[osds[0]])}", None
        if cores := sum(point.osd_processes.get(name, {}).get("cores", 0) for name in osds):
            daemons = [
                point.hosts[host].get("others", {}).get(name, {})
                for host in hosts & point.hosts.keys()
                for name in LOGGERS
            ]
            of_daemons = sum(each.get("cores", 0) for each in daemons)
            logging = of_daemons + sum(point.osd_processes.get(name, {}).get("logging_cores", 0) for name in osds)
            said += f"; writing the log takes {logging:.2f} cores"
            cost = logging / (cores + of_daemons) if logging > cores / 10 else None
        yield Sign(point.place(osds[0]) if len(osds) == 1 else (), said, cost=cost)


@DEBUG.in_run
def _stored_levels(case: Case) -> Iterator[Sign]:
    """The clients' levels, and all levels in a run without evidence."""
    asked = ("client",) if any(point.osds for point in case.points) else ("client", "osd", "global")
    for row in (case.run.get("cluster") or {}).get("config", ()):
        if row["section"].startswith(asked) and (found := _verbose({row["name"]: row["value"]})):
            yield Sign(case.osd_places.get(row["section"], ()), f"the monitors hold {found[0]} for {row['section']}")


MCLOCK = Rule(
    "mclock_capacity",
    "mClock has a wrong figure for what an OSD can do",
    "Set `osd_mclock_max_capacity_iops_ssd` for it to its siblings' figure, or remove it and restart the OSD.",
    MCLOCK_DOCS,
    test="`salt-run state.orchestrate orch.osds` shows what that OSD can do.",
)


@MCLOCK.in_run
def _far_off(case: Case) -> Iterator[Sign]:
    """Healthy OSDs are measured twofold apart. Ceph's default stands for a measurement that it did not believe."""
    stored = (case.run.get("cluster") or {}).get("mclock_capacity_iops", {})
    assumed = {osd: iops for osd, iops in stored.items() if iops}
    for point in case.points:
        assumed |= figure(point.osds, "mclock_capacity_iops")
    on_disks = {o for p in case.points for o, own in p.osds.items() if own.get("rotational")}
    assumed = {osd: iops for osd, iops in assumed.items() if osd not in on_disks}
    measured = {osd: iops for osd, iops in assumed.items() if iops != DEFAULT_IOPS}
    odd = dict([*siblings.below(measured, 4), *siblings.above(measured, 8)])
    usual = (
        statistics.median(sound) if (sound := [v for v in assumed.values() if FEWEST_IOPS < v < MOST_IOPS]) else None
    )
    odd |= {osd: Gap(v, usual or DEFAULT_IOPS) for osd, v in measured.items() if not FEWEST_IOPS < v < MOST_IOPS}
    for osd, gap in odd.items():
        beside = f"{count(gap.usual)} for its siblings" if usual else f"Ceph's default is {count(gap.usual)}"
        said = f"mClock assumes {count(gap.value)} IOPS for {osd}, and {beside}"
        yield Sign(case.osd_places.get(osd, (osd,)), said, gap)


HELD_S = 0.1
LIMIT = Rule(
    "mclock_limit",
    "mClock holds the clients to a limit",
    "Remove `osd_mclock_scheduler_client_lim`. Another profile does not lift it from a running OSD.",
    MCLOCK_DOCS,
)


@LIMIT.in_point
def _held_to_a_share(case: Case, point: Observed) -> Iterator[Sign]:
    for name, osd in point.osds.items():
        share = float(osd.get("options", {}).get("osd_mclock_scheduler_client_lim", 0))
        cost = point.share_of_waiting(osd.get("queue_lat_s", 0) * point.ops(name))
        # Each of the OSD's eight shards has its part of the limit, and a light load keeps few of them busy.
        reach = 8 if osd.get("queue_lat_s", 0) > HELD_S else 2
        if 0 < (most := share * osd.get("mclock_capacity_iops", 0)) < reach * point.ops(name):
            said = f"{name} may do {count(most)} operations a second for clients, and did {count(point.ops(name))}"
            yield Sign(point.place(name), said, Gap(point.ops(name), most), cost)
