"""The room behind an `s3_endpoint`.

Its objects land in the gateways' own pools, which may have other OSDs and more copies than cephra's. Those that were
deleted keep their space until RGW collects them, so the room is counted anew for each point.
"""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.node.bench.space import GatewayPool
from cephra.node.ceph import healing
from cephra.plan.loads import objects
from cephra.results.validation import checked
from cephra.run.measure.measuring import STALE_S, TooFull
from cephra.run.session import Session
from cephra.tools.command import Deadline
from cephra.units import size_text


def tightest_pool(session: Session) -> GatewayPool:
    """Of the pools that the objects may land in, the one with the least room."""
    pools = checked(session.on_admin("gateway_pools"), list[GatewayPool], session.survey.admin)
    if not pools:
        raise CephraError(
            f"cephra.s3_endpoint: cluster {session.survey.fsid} has no pool of RGW, so the endpoint belongs to another "
            "one, whose space and health cephra cannot watch. Name an admin host of that cluster in cephra.roles.admin"
        )
    return min(pools, key=free_bytes)


def free_bytes(pool: GatewayPool) -> int:
    """What clients may still store in it, without its copies."""
    limit = healing.fill_limit(pool["heal_share"], healing.COUNTED_MARGIN, pool["near_full"])
    return max(int((limit * pool["capacity"] - pool["used"]) / pool["overhead"]), 0)


def require_room(load: Point, objects_size: int, pool: GatewayPool) -> None:
    needed = objects.needed_bytes(load, objects_size)
    if needed > free_bytes(pool):
        raise TooFull(
            f"{load.name} needs {size_text(needed)} at cephra.s3_endpoint, and its pool {pool['name']} can take "
            f"{size_text(free_bytes(pool))} and still heal after a loss. RGW keeps the space of deleted objects for "
            "two hours. Free it with `radosgw-admin gc process --include-all`, or lower cephra.benchmark.objects.size"
        )


def grant(session: Session, load: Point, objects_size: int) -> int:
    """The bytes that this load may store, its objects to read included. It waits while space is being freed."""
    needed = objects.needed_bytes(load, objects_size)
    session.progress.doing("counting the endpoint's space")
    session.fleet.wait(lambda: "Ceph's figures do not show the last writes yet", STALE_S)
    pool = tightest_pool(session)
    patience, most_free = Deadline(STALE_S, follows_progress=True), free_bytes(pool)
    while free_bytes(pool) < needed and not patience.has_passed(str(most_free // 2**28)):
        session.fleet.wait(lambda: "waiting", 3)
        pool = tightest_pool(session)
        most_free = max(most_free, free_bytes(pool))
    require_room(load, objects_size, pool)
    # What this point writes stays for hours, so it leaves room for the objects that later points read.
    return max(free_bytes(pool) - session.plan.data.objects_size, needed)
