"""Options that are known to hurt. The plan judges a site's settings by the same table, pillar/old-settings.sls."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.audit.check import DOCS, InFindings, Outcome, Seen, Unseen, check, group_pools
from cephra.audit.cluster import Cluster
from cephra.diagnosis.rules.settings import DEBUG_LOGGING, is_verbose
from cephra.english import some_of
from cephra.plan.cluster import risky_settings
from cephra.plan.effect import find_harm
from cephra.ra.catalog import read_old_settings

NO_AUTHENTICATION = "anyone who reaches the network may read and write"
UNSAFE = {
    "auth_client_required": ("none", NO_AUTHENTICATION),
    "auth_cluster_required": ("none", NO_AUTHENTICATION),
    "auth_service_required": ("none", NO_AUTHENTICATION),
    "ms_crc_data": ("false", "data that is damaged on the wire goes unnoticed"),
    "ms_crc_header": ("false", "a message that is damaged on the wire goes unnoticed"),
}
"""The plan never applies these, so its table does not say what they do to a cluster that has them."""
CEPHS_OWN_CHOICE = {("osd_op_num_shards", "0"), ("osd_pool_default_size", "0")}
"""These low values stand for the default."""


@check(
    "options",
    "Options are set that are known to hurt",
    "Take each out with `ceph config rm WHO NAME`, or from the host's ceph.conf, unless it is meant.",
    f"{DOCS}rados/configuration/ceph-conf/",
)
def look_at_options(cluster: Cluster) -> Iterator[Outcome]:
    """Judge the monitors' database, and what the OSDs have from elsewhere."""
    holders: dict[tuple[str, str], list[str]] = {}
    for row in cluster.require(cluster.options):
        holders.setdefault((row["name"], row["value"]), []).append(row["section"])
    if cluster.osd_answers is None:
        yield Unseen("the monitors' database was read, but not what the OSDs have from a ceph.conf")
    else:
        for local in cluster.osd_answers["local_options"]:
            holders.setdefault((local["name"], local["value"]), []).extend(local["osds"])

    told = {suspect["name"] for finding in cluster.findings for suspect in finding["settings"]}
    told_of_logging = " ".join(finding["evidence"] for finding in cluster.list_findings(DEBUG_LOGGING.cause))
    for (name, value), sections in holders.items():
        harm = _explain_harm(cluster, name, value)
        if not harm:
            continue
        if name in told or f"{name}={value}" in told_of_logging:
            yield InFindings()
        else:
            shown = name if "=" in value else f"{name}={value}"
            yield Seen("warning", f"{shown} for {some_of(sections, 3)}: {harm}", sections)


def _explain_harm(cluster: Cluster, name: str, value: str) -> str | None:
    if (name, value) in CEPHS_OWN_CHOICE:
        return None
    if is_verbose(name, value):
        return "logging at this level takes much CPU time"
    if name in UNSAFE and risky_settings.means(value, UNSAFE[name][0]):
        return UNSAFE[name][1]
    risk = read_old_settings()["ceph"]["risky"].get(name)
    if risk and risky_settings.applies(value, risk):
        return risk["because"]
    return find_harm(name, value, max(cluster.known_versions, default=None))


@check(
    "pool_options",
    "Pools have settings that are known to hurt",
    "`ceph osd pool ls detail` shows them, and `ceph osd pool set` changes them.",
    f"{DOCS}rados/operations/pools/",
)
def look_at_pool_options(cluster: Cluster) -> Iterator[Outcome]:
    pools = cluster.client_pools
    unchecked = [pool["name"] for pool in pools if not pool["has_checksums"]]
    yield from group_pools("warning", dict.fromkeys(unchecked, "no checksums, so corrupt data goes unnoticed"))
    flags = {pool["name"]: " and ".join(pool["scrub_flags"]) for pool in pools if pool["scrub_flags"]}
    yield from group_pools("warning", {name: f"{flag}, so damage goes unseen" for name, flag in flags.items()})
    tiers = [pool["name"] for pool in pools if pool["is_cache_tier"]]
    yield from group_pools("advice", dict.fromkeys(tiers, "a cache tier slows most workloads, and is deprecated"))
