"""Keeps test data from filling the cluster: counts what is there before writing, and watches while it is written."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from cephra import drivers
from cephra.drivers.data import DELETION_S, DataBudget
from cephra.drivers.rbd_images import name_image
from cephra.english import counted, some_of
from cephra.model.point import loads_of
from cephra.node.bench.space import Image, Usage
from cephra.node.ceph import healing
from cephra.node.ceph.counters import ClusterState
from cephra.node.ceph.healing import ALLOWANCE_AFTER_LOSS, COUNTED_MARGIN, WATCHED_MARGIN
from cephra.node.ceph.sharing import BESIDE_BULK_POOLS
from cephra.plan.build import Plan
from cephra.plan.loads import images as image_plan
from cephra.plan.loads import objects as object_plan
from cephra.results.validation import checked
from cephra.run.measure import endpoint_space
from cephra.run.measure.measuring import STALE_S, TooFull
from cephra.run.session import Session
from cephra.tools.command import Deadline
from cephra.units import size_text

BLIND_S = 60
MEND = (
    "See `ceph osd df`. Lower cephra.benchmark.images.size or objects.size, give the pool more placement groups, "
    "or free some space"
)


@dataclass(frozen=True)
class Account:
    """In raw bytes."""

    usage: Usage
    planned: int
    """The plan's images, once filled."""
    needed: int
    """Those, and the objects to read."""
    wanted: int
    """With half of what the plan grants to a point that writes objects, if that is more."""
    earlier: list[Image]
    """The images that the plan has no use for."""
    other: int
    """All but cephra's images."""

    @property
    def limit(self) -> float:
        """The share of the capacity that may be filled."""
        return healing.fill_limit(self.usage["heal_share"], COUNTED_MARGIN, self.usage["near_full"])

    @property
    def most(self) -> int:
        return int(min(self.usage["capacity"] * self.limit, self._most_beside_bulk_pools))

    @property
    def _most_beside_bulk_pools(self) -> float:
        if not self.usage["bulk_pools"]:
            return math.inf
        return self.other + BESIDE_BULK_POOLS * self.usage["capacity"]

    @property
    def taken(self) -> int:
        return self.other + sum(image["raw_bytes"] for image in self.earlier)

    @property
    def in_the_way(self) -> list[Image]:
        """Filling images takes hours, so they stay while there is room."""
        return self.earlier if self.taken + self.wanted > self.most else []

    def refusal(self, taken: int) -> TooFull:
        usage = self.usage
        why = f"as Ceph warns at {usage['near_full']:.0%}"
        if self.limit < usage["near_full"] - COUNTED_MARGIN:
            why = "so that it can heal after losing a host"
        if self._most_beside_bulk_pools < usage["capacity"] * self.limit:
            why = f"or the autoscaler could shrink its bulk pools ({some_of(usage['bulk_pools'])})"
        largest = sorted(usage["pools"].items(), key=lambda pool: -pool[1])[:3]
        pools = ", ".join(f"{name} ({size_text(size)})" for name, size in largest)
        return TooFull(
            f"The test's data needs {size_text(self.needed)} with its copies, and {size_text(taken)} of the cluster's "
            f"{size_text(usage['capacity'])} are taken. cephra fills it to {self.most / usage['capacity']:.0%} "
            f"at most, {why}. The largest pools are {pools}. "
            "Lower cephra.benchmark.images.size or objects.size, or free some space; orch.clean removes cephra's data"
        )


def count(plan: Plan, usage: Usage, pools: Collection[str]) -> Account:
    """Of the test's data in these pools. `usage` is of their OSDs."""
    data = plan.data
    loads = [replace(load, beside=()) for load in loads_of(plan.points) if load.pool in pools]
    on_images = {load.pool for load in image_plan.users(loads)}
    names = {(plan.images_in(pool), name_image(n), data.image_size) for pool in on_images for n in range(data.images)}
    planned = int(data.images * data.image_size * image_plan.copies(plan.pools, loads))
    needed = data.raw_size
    images = usage["images"]
    if len(loads) < len(loads_of(plan.points)):
        objects_size = plan.room.objects_size
        raw = [object_plan.needed_bytes(load, objects_size) * plan.pools[load.pool].overhead for load in loads]
        needed = planned + int(max(raw))
        images = [image for image in images if image["pool"] in map(plan.images_in, pools)]
    writes = any(drivers.named(load.tool).works_on == "objects" and load.writes for load in loads)
    return Account(
        usage,
        planned,
        needed=needed,
        wanted=max(needed, planned + (data.write_limit or 0) // 2 if writes else 0),
        earlier=[image for image in images if (image["pool"], image["name"], image["size"]) not in names],
        other=max(usage["used"] - sum(image["raw_bytes"] for image in images), 0),
    )


def _groups(plan: Plan) -> list[list[str]]:
    """The pools that the points use: all together, and if they lie on different OSDs, those of each rule as well."""
    used = sorted({load.pool for load in loads_of(plan.points)})
    by_rule: dict[tuple[str | None, str | None], list[str]] = {}
    for name in used:
        by_rule.setdefault((plan.pools[name].device_class, plan.pools[name].crush_rule), []).append(name)
    return [used, *by_rule.values()] if len(by_rule) > 1 else [used]


def _count(session: Session, pools: list[str]) -> Account:
    reply = session.on_admin("usage", osds=session.survey.measured_osds, pools=pools)
    return count(session.plan, checked(reply, Usage, session.survey.admin), pools)


def preview(session: Session) -> list[str]:
    """For a dry run: what `make_room` would do."""
    in_the_way: list[Image] = []
    for pools in _groups(session.plan):
        account = _count(session, pools)
        if account.other + account.needed > account.most:
            raise account.refusal(account.other)
        in_the_way += [image for image in account.in_the_way if image not in in_the_way]
    endpoint_loads = session.plan.endpoint_loads
    if endpoint_loads:
        pool, objects_size = endpoint_space.tightest_pool(session), session.plan.room.objects_size
        for load in endpoint_loads:
            endpoint_space.require_room(load, objects_size, pool)
    return [f"would remove {_named(in_the_way)}"] if in_the_way else []


def make_room(session: Session) -> DataBudget:
    """The plan's room, less what the cluster holds besides."""
    if session.plan.endpoint_loads:
        endpoint_space.tightest_pool(session)  # which refuses the endpoint of another cluster
    room = session.plan.room
    writable = dict(room.writable)
    for pools in _groups(session.plan):
        free = _make_room_for(session, pools)
        for name in pools:
            writable[name] = min(writable[name], free / session.plan.pools[name].overhead)
    return replace(room, writable=writable)


def _make_room_for(session: Session, pools: list[str]) -> int:
    """Returns the raw bytes that are left for objects on the OSDs of these pools."""
    account = _count(session, pools)
    if images := account.in_the_way:
        session.progress.line(f"removing {_named(images)}")
        for pool in dict.fromkeys(image["pool"] for image in images):
            names = [image["name"] for image in images if image["pool"] == pool]
            session.on_admin("remove_images", DELETION_S, pool=pool, names=names)
        account = _count(session, pools)
    patience, least = Deadline(STALE_S, follows_progress=True), account.taken
    while account.taken + account.wanted > account.most and not patience.has_passed(str(least // 2**28)):
        session.progress.doing("waiting for space to be freed")
        session.fleet.wait(lambda: "waiting", 3)
        account = _count(session, pools)
        least = min(least, account.taken)
    if account.taken + account.needed > account.most:
        raise account.refusal(account.taken)
    return account.most - account.taken - account.planned


def _named(images: Sequence[Image]) -> str:
    size = size_text(sum(image["raw_bytes"] for image in images))
    return f"{counted(len(images), 'image')} of earlier runs ({size}), to make room"


class SpaceWatch:
    """Of one load. It stops none that only reads."""

    def __init__(self, states: Sequence[ClusterState], writes: bool = True, keeps_room_to_heal: bool = True) -> None:
        """A failure test uses the room that is kept for healing."""
        self._states, self._writes, self._keeps_room_to_heal = states, writes, keeps_room_to_heal
        self.too_full: TooFull | None = None

    def reason_to_stop(self) -> str | None:
        if not self._writes:
            return None
        if not self._states or time.time() - self._states[-1]["time"] > BLIND_S:
            return f"the cluster has not told how full it is for {BLIND_S} s"
        now = self._states[-1]
        earlier = next((each for each in reversed(self._states) if each["time"] <= now["time"] - STALE_S), now)
        self.too_full = self.too_full or _near_full(now, earlier)
        # While OSDs are down, Ceph reports no space for them, and the others may be healing already.
        if self._keeps_room_to_heal and not now["down"]:
            self.too_full = self.too_full or _too_full_to_heal(now, earlier)
        return str(self.too_full) if self.too_full else None


def _by_now(share: float, earlier_share: float, state: ClusterState) -> float:
    """What a rising share may have reached, as Ceph's figures are old."""
    expected, mean = 2 * share - earlier_share, state["fullest"]["mean"]
    counted_mean = healing.fill_limit(state["after_loss"]["heal_share"], COUNTED_MARGIN, state["fullest"]["near_full"])
    if 0 < mean < counted_mean:  # however fast it goes, the load ends at the mean that was counted
        return min(expected, share * counted_mean / mean)
    return expected


def _near_full(now: ClusterState, earlier: ClusterState) -> TooFull | None:
    fullest = now["fullest"]
    by_now = _by_now(fullest["share"], earlier["fullest"]["share"], now)
    if max(by_now, fullest["share"] + WATCHED_MARGIN) < fullest["near_full"]:
        return None
    return TooFull(
        f"{fullest['osd']} was {fullest['share']:.0%} full and rising, with the mean at {fullest['mean']:.0%}. "
        f"Ceph warns at {fullest['near_full']:.0%}, so cephra stopped writing. {MEND}"
    )


def _too_full_to_heal(now: ClusterState, earlier: ClusterState) -> TooFull | None:
    fullest, share = now["fullest"], now["after_loss"]["fullest_share"]
    by_now = _by_now(share, earlier["after_loss"]["fullest_share"], now)
    if max(by_now, share + WATCHED_MARGIN) < fullest["near_full"] + ALLOWANCE_AFTER_LOSS:
        return None
    return TooFull(
        f"{fullest['osd']} was {fullest['share']:.0%} full and rising. Healing the loss of a "
        f"{now['after_loss']['failure_domain']} would fill an OSD to {share:.0%}. "
        f"Ceph warns at {fullest['near_full']:.0%}, so cephra stopped writing. {MEND}"
    )
