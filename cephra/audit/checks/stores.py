"""The OSDs' stores and their memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from cephra.audit.check import DOCS, HARDWARE_DOCS, HEALTH_DOCS, InFindings, Outcome, Seen, Unseen, check
from cephra.audit.cluster import Cluster, get_message, is_disk, list_names
from cephra.english import counted, some_of
from cephra.model.cluster_maps import MappedHost
from cephra.node.inventory.host import strip_domain
from cephra.units import size_text

SPILLOVER = "BLUEFS_SPILLOVER"
FRAGMENTATION = ("BLUESTORE_FREE_FRAGMENTATION", "BLUESTORE_FRAGMENTATION")
CODES_OF_STORES = (SPILLOVER, *FRAGMENTATION)
"""The health checks that are taken up here."""
BLUESTORE_DOCS = f"{DOCS}rados/configuration/bluestore-config-ref/"
LEAST_SPILLED = 64 * 2**20
"""Less than one of RocksDB's files is a leftover, and slows nothing."""
HIGH_FRAGMENTATION = 0.8
"""Ceph's default for `bluestore_warn_on_free_fragmentation`."""
OLD_ALLOCATION_UNIT = 64 * 1024
GIB = 2**30
DEFAULT_TARGET = 4 * GIB
LOWEST_TARGET = 2 * GIB
TIMES_THE_TARGETS = 1.2
"""The memory that Ceph's manual budgets for OSDs, which pass their target at times."""


def _repeat_warning(cluster: Cluster, code: str) -> Seen:
    """Give one of Ceph's own warnings, with the OSDs that its details name."""
    message = get_message(cluster.require(cluster.health)["checks"][code])
    osds = list(dict.fromkeys(re.findall(r"\bosd\.\d+", " ".join(cluster.health_details.get(code, ())))))
    return Seen("warning", f"{code}: {message}" + (f": {some_of(osds)}" if osds else ""), osds)


def _report_silent(cluster: Cluster, answers: Mapping[str, object], asked: Sequence[str]) -> Iterator[Unseen]:
    silent = [name for name in asked if name not in answers and cluster.osds_in[name]["is_up"]]
    if silent:
        yield Unseen(f"{some_of(silent)} did not tell")


@check(
    "db_spillover",
    "The DB of some OSDs has spilled over onto their data drive",
    "Try `ceph tell osd.N compact`. If it comes back, give the DB a larger volume.",
    f"{HEALTH_DOCS}#bluefs-spillover",
)
def look_for_spillover(cluster: Cluster) -> Iterator[Outcome]:
    """Go by the OSDs' counters, as sites often turn the warning off."""
    spilled_bytes = cluster.osd_answers["spilled_bytes"] if cluster.osd_answers else {}
    spilled = [name for name, size in spilled_bytes.items() if size >= LEAST_SPILLED]
    if spilled:
        most = size_text(max(spilled_bytes.values()))
        yield Seen("warning", f"up to {most} on {counted(len(spilled), 'OSD')}: {some_of(spilled)}", spilled)
    elif cluster.has_health_check(SPILLOVER):
        yield _repeat_warning(cluster, SPILLOVER)
    else:
        with_db = [name for name, osd in cluster.osds_in.items() if osd["has_own_db"]]
        if with_db and cluster.osd_answers is None:
            yield Unseen("Ceph does not warn of it, but that warning can be turned off")
        else:
            yield from _report_silent(cluster, spilled_bytes, with_db)


@check(
    "fragmentation",
    "The free space of some OSDs is fragmented, which slows their writes",
    "`ceph tell osd.N bluestore allocator score block` confirms it. Making an OSD anew cures it, one at a time.",
    HEALTH_DOCS,
)
def look_for_fragmentation(cluster: Cluster) -> Iterator[Outcome]:
    scores = cluster.osd_answers["fragmentation"] if cluster.osd_answers else {}
    fragmented = [name for name, score in scores.items() if score > HIGH_FRAGMENTATION]
    warned = [code for code in FRAGMENTATION if cluster.has_health_check(code)]
    if fragmented:
        evidence = f"a score of up to {max(scores.values()):.2f} on {counted(len(fragmented), 'OSD')}"
        yield Seen("warning", f"{evidence}: {some_of(fragmented)}", fragmented)
    elif warned:
        yield from (_repeat_warning(cluster, code) for code in warned)
    elif not cluster.require(cluster.osd_answers)["fragmentation"]:
        yield Unseen("these OSDs keep no score, and working one out can stall their writes")
    else:
        yield from _report_silent(cluster, scores, list(cluster.osds_in))


@check(
    "db_on_disks",
    "Spinning disks hold their own DB, so small writes wait for more seeks",
    "If small I/O matters, move the DB to flash with `ceph-volume lvm new-db` and `migrate`.",
    BLUESTORE_DOCS,
)
def look_for_db_on_disks(cluster: Cluster) -> Iterator[Outcome]:
    disks = [osd for osd in cluster.osds_in.values() if is_disk(osd) and osd["size_bytes"]]
    slow = list_names([osd for osd in disks if not osd["has_db_on_flash"]])
    if slow:
        yield Seen("advice", f"{len(slow):,} of {counted(len(disks), 'OSD')} on disks: {some_of(slow)}", slow)


@check(
    "old_stores",
    "Some OSDs were made in an old way",
    "Make them anew, one failure domain at a time.",
    BLUESTORE_DOCS,
)
def look_for_old_stores(cluster: Cluster) -> Iterator[Outcome]:
    filestore: list[str] = []
    coarse: list[str] = []
    for group in cluster.require(cluster.osd_state)["groups"]:
        metadata = group["metadata"]
        unit = metadata.get("bluestore_min_alloc_size", "")
        if metadata.get("osd_objectstore") == "filestore":
            filestore += group["osds"]
        elif metadata.get("rotational") != "1":
            continue  # on flash with large pages, a large unit is meant
        elif not unit.isdecimal():
            yield Unseen("OSDs of this release do not tell their unit of allocation")
        elif int(unit) >= OLD_ALLOCATION_UNIT:
            coarse += group["osds"]
    if filestore:
        yield Seen("warning", f"FileStore, which Ceph 18 cannot run: {some_of(filestore)}", filestore)
    if coarse:
        yield Seen("advice", f"each small object or chunk takes 64 KiB or more: {some_of(coarse)}", coarse)


@check(
    "memory",
    "OSDs are short of memory",
    "Give each OSD an `osd_memory_target` of 4 GiB or more, and its host a fifth more than all targets together.",
    HARDWARE_DOCS,
)
def look_at_memory(cluster: Cluster) -> Iterator[Outcome]:
    """Judge the OSDs' targets, and their sum on each host. Where no target is known, the default must at least fit."""
    osds_by_host: dict[str, list[str]] = {}
    for name, osd in cluster.osds_in.items():
        if osd["is_up"]:
            osds_by_host.setdefault(osd["host"], []).append(name)
    hosts = [host for host in cluster.require(cluster.maps)["hosts"] if host["name"] in osds_by_host]
    if not all(host["memory"] for host in hosts):
        yield Unseen("some hosts do not tell their memory")
        hosts = [host for host in hosts if host["memory"]]
    if cluster.osd_answers is None:
        yield from _find_small_hosts(hosts, osds_by_host)
    targets = cluster.require(cluster.osd_answers)["memory_targets"]
    yield from _report_silent(cluster, targets, list(cluster.osds_in))

    low = [name for name, target in targets.items() if target < LOWEST_TARGET]
    if low and cluster.list_findings("onode_misses"):
        yield InFindings()
    elif low:
        yield Seen("warning", f"a target as low as {size_text(min(targets.values()))} on {some_of(low)}", low)

    blamed = set(map(strip_domain, cluster.list_blamed("short_of_memory")))
    totals = {host["name"]: sum(targets.get(name, 0) for name in osds_by_host[host["name"]]) for host in hosts}
    tight = [host for host in hosts if totals[host["name"]] * TIMES_THE_TARGETS > host["memory"]]
    untold = [host for host in tight if strip_domain(host["name"]) not in blamed]
    if untold:
        worst = max(untold, key=lambda host: totals[host["name"]] / host["memory"])
        evidence = f"the targets on {worst['name']} add up to {size_text(totals[worst['name']])}"
        evidence += f" of its {size_text(worst['memory'])}{_count_hosts(untold)}"
        yield Seen("warning", evidence, [host["name"] for host in untold])
    elif tight:
        yield InFindings()


def _find_small_hosts(hosts: Sequence[MappedHost], osds_by_host: Mapping[str, Sequence[str]]) -> Iterator[Seen]:
    def divide_memory(host: MappedHost) -> float:
        return host["memory"] / len(osds_by_host[host["name"]])

    small = [host for host in hosts if divide_memory(host) < DEFAULT_TARGET]
    if small:
        worst = min(small, key=divide_memory)
        evidence = f"{worst['name']} has {divide_memory(worst) / GIB:.1f} GiB for each OSD"
        evidence += f", and the default target is 4 GiB{_count_hosts(small)}"
        yield Seen("warning", evidence, [host["name"] for host in small])


def _count_hosts(hosts: Sequence[MappedHost]) -> str:
    return f"; {len(hosts):,} hosts are short" if len(hosts) > 1 else ""
