"""Whether OSDs that serve the same pools carry alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra.audit.check import CRUSH_DOCS, DOCS, InFindings, Outcome, Seen, Unseen, check, name_pools
from cephra.audit.cluster import Cluster, is_disk, list_names
from cephra.diagnosis.suspects import weights
from cephra.diagnosis.suspects.weights import OddWeight
from cephra.english import counted, some_of
from cephra.model.cluster_maps import MappedOsd
from cephra.node.evidence.types import OsdWeights

TIMES_ITS_SHARE = 1.2
BALANCERS_TOLERANCE = 5
"""By default, the balancer lets an OSD have so many placement groups more than its share."""
LEAST_EXCESS_USED = 0.1
MOST_UNSETTLED = 0.05
"""By default, the balancer itself moves up to this share of the placement groups at a time."""
NO_PGS = "the manager had no figures of the placement groups"


@check(
    "balance",
    "Some OSDs carry more than their share, and so are full and busy first",
    "See `ceph balancer status` and `ceph osd df tree`. Failure domains of unequal size can be the cause.",
    f"{DOCS}rados/operations/balancer/",
)
def look_at_balance(cluster: Cluster) -> Iterator[Outcome]:
    """Compare each OSD's placement groups, and where that is known its fullness, with its share by size."""
    pgs = cluster.require(cluster.maps)["pgs"]
    if cluster.peer_groups and not any(osd["pgs"] for osd in cluster.osds_in.values()):
        yield Unseen(NO_PGS)
        return
    if pgs["unsettled"] > MOST_UNSETTLED * pgs["total"]:
        yield Unseen(f"{pgs['unsettled']:,} of {counted(pgs['total'], 'placement group')} are not clean")
        return
    resizing = [pool["name"] for pool in cluster.client_pools if pool["pg_num_now"] != pool["pg_num"]]
    if resizing:
        yield Unseen(f"the placement groups of {name_pools(resizing)} are being split or merged")
        return
    blamed = cluster.list_blamed("uneven_load") | cluster.list_blamed("uneven_weight")
    for group in cluster.peer_groups:
        running = [osd for osd in group if osd["is_up"]]
        if not all(osd["size_bytes"] for osd in running):
            yield Unseen("some OSDs do not tell their size")
            continue
        seen = _find_fuller(running) or _find_more_pgs(running)
        if seen:
            yield InFindings() if blamed.issuperset(seen.where) else seen


def _find_fuller(osds: Sequence[MappedOsd]) -> Seen | None:
    used = {osd["name"]: osd["used"] for osd in osds if osd["used"] is not None}
    if not used:
        return None
    sizes = {osd["name"]: osd["size_bytes"] for osd in osds if osd["name"] in used}
    mean = sum(used[name] * sizes[name] for name in used) / sum(sizes.values())
    fuller = sorted((name for name in used if used[name] > mean + LEAST_EXCESS_USED), key=lambda name: -used[name])
    if not fuller:
        return None
    evidence = f"{fuller[0]} is {used[fuller[0]]:.0%} full, and the {len(used):,} OSDs of its pools {mean:.0%}"
    return Seen("warning", evidence + _count_others(fuller), fuller)


def _find_more_pgs(osds: Sequence[MappedOsd]) -> Seen | None:
    all_pgs = sum(osd["pgs"] for osd in osds)
    capacity = sum(osd["size_bytes"] for osd in osds)

    def compute_share(osd: MappedOsd) -> float:
        return all_pgs * osd["size_bytes"] / capacity

    def has_too_many(osd: MappedOsd) -> bool:
        share = compute_share(osd)
        return osd["pgs"] > max(TIMES_ITS_SHARE * share, share + BALANCERS_TOLERANCE)

    crowded = sorted(filter(has_too_many, osds), key=lambda osd: -osd["pgs"] / compute_share(osd))
    if not crowded:
        return None
    worst = crowded[0]
    evidence = (
        f"{worst['name']} has {worst['pgs']:,} placement groups, and by size its share is {compute_share(worst):,.0f}"
    )
    return Seen("warning", evidence + _count_others(crowded), list_names(crowded))


def _count_others(standing_out: Sequence[object]) -> str:
    return f"; {len(standing_out):,} OSDs stand out" if len(standing_out) > 1 else ""


@check(
    "weights",
    "A weight or a primary affinity gives OSDs far more or less than their share",
    "Compare them in `ceph osd df tree`, unless that is meant. Mind that a new CRUSH weight or reweight moves data.",
    CRUSH_DOCS,
)
def look_for_odd_weights(cluster: Cluster) -> Iterator[Outcome]:
    blamed = cluster.list_blamed("uneven_weight")
    odd_by_kind: dict[str, list[OddWeight]] = {}
    for group in cluster.peer_groups:
        by_osd = {osd["name"]: _select_weights(osd) for osd in group}
        for weight in weights.find_odd_among(by_osd, {osd["name"]: is_disk(osd) for osd in group}):
            if weight.osd in blamed:
                yield InFindings()
            else:
                odd_by_kind.setdefault(weight.kind.key, []).append(weight)
    for kind, odd in odd_by_kind.items():
        first = odd[0]
        evidence = f"{first.osd} has a {kind} of {first.value:.3g}, where {first.usual:.3g} would fit"
        yield Seen("warning", evidence + _count_others(odd), [weight.osd for weight in odd])


def _select_weights(osd: MappedOsd) -> OsdWeights:
    return {
        "crush_weight": osd["crush_weight"],
        "reweight": osd["reweight"],
        "primary_affinity": osd["primary_affinity"],
        "size_bytes": osd["size_bytes"],
    }


@check(
    "unused_osds",
    "OSDs are up and in, and no pool can use them",
    "Unless they are being drained, give them a CRUSH weight and a place that a pool's rule reaches.",
    CRUSH_DOCS,
)
def look_for_unused_osds(cluster: Cluster) -> Iterator[Outcome]:
    reached = {osd["name"] for osds in cluster.osds_by_rule.values() for osd in osds}
    unused = [name for name, osd in cluster.osds_in.items() if osd["is_up"] and name not in reached]
    if unused and cluster.client_pools:
        yield Seen("advice", f"{counted(len(unused), 'OSD')}: {some_of(unused)}", unused)
