"""The cluster's state: its health, its flags, and daemons that are missing."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.audit.check import DOCS, HEALTH_DOCS, InFindings, Outcome, Seen, Severity, check
from cephra.audit.checks.stores import CODES_OF_STORES
from cephra.audit.cluster import Cluster, get_message
from cephra.english import counted, some_of
from cephra.node.ceph.sharing import HARMLESS_CHECKS
from cephra.results.head import HealthCheck
from cephra.verdicts import cluster_faults

GRAVE_WARNINGS = ("PG_AVAILABILITY", "OBJECT_UNFOUND", "PG_BACKFILL_FULL", "OSD_BACKFILLFULL", "FS_DEGRADED")
"""Ceph only warns of these, though I/O stands still or lost copies cannot be made anew."""
PAUSING_FLAGS = {"pauserd", "pausewr"}
FEWEST_MONITORS = 3
MOST_KEPT_MAPS = 5000
"""A clean cluster keeps 500 to 750."""


@check(
    "health",
    "Ceph reports trouble",
    "`ceph health detail` names the daemons and placement groups.",
    HEALTH_DOCS,
)
def look_at_health(cluster: Cluster) -> Iterator[Outcome]:
    """Report every health check that no other check takes up, also one that cephra has never heard of."""
    health = cluster.require(cluster.health)
    if health["status"] != "HEALTH_OK" and not health["checks"]:
        yield Seen(_rate_status(health["status"]), f"the cluster is at {health['status']}")
    taken_up = _list_codes_taken_up(cluster)
    for code, about in health["checks"].items():
        if code not in taken_up:
            muted = " (muted)" if about.get("muted") else ""
            yield Seen(_rate_health_check(cluster, code, about), f"{code}{muted}: {get_message(about)}")


def _list_codes_taken_up(cluster: Cluster) -> set[str]:
    codes = set(CODES_OF_STORES)
    if cluster.redundancy:
        if not _warns_of_another_flag(cluster):
            codes.add(cluster_faults.FLAGS_CHECK)
        if cluster.redundancy["down"]:
            codes.add("OSD_DOWN")
    if cluster.is_lab:
        codes.add(cluster_faults.OF_THE_LABS_MACHINE)
    return codes


def _warns_of_another_flag(cluster: Cluster) -> bool:
    """Tell whether Ceph's warning, like `noout,noscrub flag(s) set`, names a flag whose harm cephra does not know."""
    about = cluster.require(cluster.health)["checks"].get(cluster_faults.FLAGS_CHECK, {})
    flags, is_list, _ = get_message(about).partition(" flag(s) set")
    return bool(is_list) and not set(flags.split(",")) <= cluster_faults.HARM_OF_FLAGS.keys()


def _rate_status(status: str) -> Severity:
    return "critical" if status == cluster_faults.ERROR else "warning"


def _rate_health_check(cluster: Cluster, code: str, about: HealthCheck) -> Severity:
    set_off_by_test = HARMLESS_CHECKS if cluster.is_after_test else ()
    if not cluster_faults.is_fault(code, about, set_off_by_test):
        return "advice"
    return "critical" if code in GRAVE_WARNINGS else _rate_status(about.get("severity", ""))


@check(
    "flags",
    "A flag keeps Ceph from its work",
    "Unless maintenance is under way, lift it with `ceph osd unset FLAG`.",
    HEALTH_DOCS,
)
def look_at_flags(cluster: Cluster) -> Iterator[Outcome]:
    redundancy = cluster.require(cluster.redundancy)
    severity: Severity = "critical" if PAUSING_FLAGS.intersection(redundancy["flags"]) else "warning"
    for harm in cluster_faults.judge_flags(redundancy):
        yield Seen(severity, harm)


@check(
    "absent_osds",
    "OSDs do not serve",
    "`ceph osd tree down out` shows their hosts. Start or replace them, or purge those that are retired.",
    HEALTH_DOCS,
)
def look_for_absent_osds(cluster: Cluster) -> Iterator[Outcome]:
    redundancy = cluster.require(cluster.redundancy)
    down = redundancy["down"]
    if down:
        yield Seen("warning", f"{counted(len(down), 'OSD')} down and still in: {some_of(down)}", down)
    out = redundancy["out"]
    if out:
        yield Seen("advice", f"{counted(len(out), 'OSD')} out: {some_of(out)}", out)


@check(
    "laggy_pgs",
    "Placement groups are laggy, so their I/O waits",
    "`ceph pg ls laggy` lists them. Look at the load and the network of the OSDs that they share.",
    f"{DOCS}rados/operations/pg-states/",
)
def look_for_laggy_pgs(cluster: Cluster) -> Iterator[Outcome]:
    pgs = cluster.require(cluster.maps)["pgs"]
    if pgs["laggy"] and cluster.list_findings("laggy_pgs"):
        yield InFindings()
    elif pgs["laggy"]:
        yield Seen("warning", f"{pgs['laggy']:,} of {counted(pgs['total'], 'placement group')}")


@check(
    "monitors",
    "The loss of one monitor stops the cluster",
    "Run three or five monitors, each on a host of its own.",
    f"{DOCS}rados/operations/add-or-rm-mons/",
)
def count_monitors(cluster: Cluster) -> Iterator[Outcome]:
    monitors = cluster.require(cluster.maps)["monitors"]
    if monitors < FEWEST_MONITORS:
        yield Seen("warning", f"the cluster has {counted(monitors, 'monitor')}")


@check(
    "old_maps",
    "Old OSD maps pile up, and fill the monitors' and the OSDs' stores",
    "They are trimmed only while all placement groups are clean. If those are, restart the leading monitor.",
    f"{HEALTH_DOCS}#mon-disk-big",
)
def count_kept_maps(cluster: Cluster) -> Iterator[Outcome]:
    kept = cluster.require(cluster.kept_maps)
    if kept > MOST_KEPT_MAPS:
        yield Seen("warning", f"{kept:,} maps are kept, where a clean cluster keeps under 1,000")
