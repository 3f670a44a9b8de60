"""OSDs and clients that do not get the processor time that they ask for, and who takes it."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping

from cephra.diagnosis import siblings
from cephra.diagnosis.case import Case, Observed
from cephra.diagnosis.rule import PRACTICE, Rule, Sign, blog
from cephra.diagnosis.siblings import Gap
from cephra.node.evidence.processes import KERNEL, SALT
from cephra.node.evidence.types import Program

TIMES_LONGER, LEAST_WAITING, LEAST_CORES = 2, 0.5, 0.005
IDLE_HOST, BUSY_HOST = 0.6, 0.8
NEIGHBOURS_SHARE, UNSEEN_SHARE, STOLEN = 0.12, 0.5, 0.1
LOGGERS = ("systemd-journal", "rsyslogd", "conmon")
NO_NEIGHBOURS = (KERNEL, SALT, "ceph-osd", "ceph-mon", "ceph-mgr", *LOGGERS)
CEPH_CLIENTS = ("rados", "rbd", "fio")


def _held_back(programs: Mapping[str, Program], idle: Mapping[str, bool]) -> Iterator[tuple[str, str, Gap]]:
    """Those that wait longer for a processor than their siblings do, or else all that wait on an idle host."""
    working = {name: each for name, each in programs.items() if each["cores"] >= LEAST_CORES}
    waits = {name: each["waiting_cores"] / each["cores"] for name, each in working.items()}
    found = {n: gap for n, gap in siblings.above(waits, TIMES_LONGER) if working[n]["waiting_cores"] >= LEAST_WAITING}
    stuck = [name for name, each in working.items() if idle[name] and each["waiting_cores"] >= 2 and waits[name] >= 2]
    for name in found or stuck:
        said = f"gets {working[name]['cores']:.2f} cores, and waits {waits[name]:.1f} s for each second that it runs"
        beside = (
            f"; its siblings wait {found[name].usual:.1f} s" if found else ", although its host has idle processors"
        )
        yield name, said + beside, found.get(name, Gap(waits[name], 1))


def _is_idle(point: Observed, host: str) -> bool:
    return point.processors.get(host, {}).get("busy", 1) < IDLE_HOST


OSD = Rule(
    "osd_short_of_cpu",
    "An OSD is short of CPU",
    "Look for a CPU limit on its container or unit, a narrow `taskset`, or other work on its cores.",
    blog("2023/reef-osds-per-nvme"),
    test="See whether `nr_throttled` in the `cpu.stat` of its cgroup grows under load.",
    yields_to=("too_few_pgs", "debug_logging"),
)


@OSD.in_point
def _osd_waits(case: Case, point: Observed) -> Iterator[Sign]:
    idle = {osd: _is_idle(point, point.osds[osd]["host"]) for osd in point.osd_processes}
    for osd, said, gap in _held_back(point.osd_processes, idle):
        own = point.osds[osd]
        held = point.ops(osd) * own.get("lat_s", 0) + own.get("replica_writes_per_s", 0) * own.get("replica_lat_s", 0)
        yield Sign(point.place(osd), f"{osd} {said}", gap, point.share_of_waiting(held) * (1 - 1 / gap.ratio))


CLIENT = Rule(
    "starved_client",
    "The clients of a load host are short of CPU",
    "Look for a CPU limit on its salt-minion or other work on that host, or spread the load over more hosts.",
    blog("2022/qemu-kvm-tuning"),
    test="Measure again without that host in `roles.client`.",
)


@CLIENT.in_point
def _client_waits(case: Case, point: Observed) -> Iterator[Sign]:
    rates = client_rates(point)
    for host, said, gap in _held_back(point.load_tools, {host: _is_idle(point, host) for host in point.load_tools}):
        cost, others = None, [rate for other, rate in rates.items() if other != host]
        if host in rates and others:
            usual = statistics.median(others)
            said += f". Each of its clients does {rates[host]:,.0f} IOPS, and the others' {usual:,.0f}"
            cost = max(1 - rates[host] / usual, 0) / len(rates)
        yield Sign((host,), f"the load on {host} {said}", gap, cost)


def client_rates(point: Observed) -> dict[str, float]:
    """The mean IOPS of a client, by its host."""
    hosts = dict.fromkeys(client["host"] for client in point.clients)
    return {host: statistics.fmean(c["iops"] for c in point.clients if c["host"] == host) for host in hosts}


SLOW_CLIENT = Rule(
    "slow_client",
    "The clients of one load host are slower than the others",
    "Compare that host with the other load hosts: its processors, its link, its route and its packages.",
    PRACTICE,
    test="Measure with that host alone in `roles.client`, and then with another alone.",
    yields_to=("starved_client", "slow_link", "lossy_link", "busy_neighbour"),
    lasting=True,
)


@SLOW_CLIENT.in_point
def _client_lags(case: Case, point: Observed) -> Iterator[Sign]:
    for host, gap in siblings.below(rates := client_rates(point), 2.5, among_many=1.5):
        said = f"each client on {host} does {gap.value:,.0f} IOPS, and those of other hosts {gap.usual:,.0f}"
        yield Sign((host,), said, gap, (1 - 1 / gap.ratio) / len(rates))


NEIGHBOUR = Rule(
    "busy_neighbour",
    "Other work takes processors that Ceph or its clients need",
    "Stop it, or move it to another host, and measure again.",
    PRACTICE,
    test="Watch `top` on that machine during a point.",
    lasting=True,
)


@NEIGHBOUR.in_point
def _others_work(case: Case, point: Observed) -> Iterator[Sign]:
    foreign = point.result.get("foreign_load")
    known = (*NO_NEIGHBOURS, *(CEPH_CLIENTS if foreign and foreign["mattered"] else ()))
    for hosts in point.machines:
        cpu, named = point.processors[hosts[0]], False
        if cpu["busy"] < BUSY_HOST:
            continue
        for host in hosts:
            others = {name: each["cores"] for name, each in point.hosts[host].get("others", {}).items()}
            others = {name: cores for name, cores in others.items() if name not in known}
            if (taken := sum(others.values())) >= NEIGHBOURS_SHARE * cpu["threads"]:
                named, busiest = True, max(others, key=lambda name: others[name])
                said = f"`{busiest}` and the like take {taken:.1f} of the {cpu['threads']} CPU threads of {host}"
                figures = {"cores": taken, "threads": cpu["threads"]}
                yield Sign(
                    (host,), f"{said}, which are {cpu['busy']:.0%} busy", None, taken / cpu["threads"], figures=figures
                )
        seen = sum(point.hosts[host].get("all_cores", cpu["threads"]) for host in hosts) / cpu["threads"]
        where = tuple(hosts) if len(hosts) == 1 else ()
        if cpu["steal"] >= STOLEN:
            said = f"the hypervisor gives {cpu['steal']:.0%} of the processors' time to other guests"
            yield Sign(where, said, None, cpu["steal"], figures={"steal": cpu["steal"]})
        elif not named and (unseen := cpu["busy"] - seen) >= UNSEEN_SHARE:
            said = f"{unseen:.0%} of the processors' time goes to short processes, or to some that no minion can see"
            yield Sign(where, said, None, unseen, figures={"unseen": unseen})
