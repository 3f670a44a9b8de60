"""Keeps test data from filling the cluster: counts what is there before writing, and watches while it is written."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra import drivers
from cephra.drivers.data import DELETION_S, Room
from cephra.drivers.point import loads_of
from cephra.drivers.rbd import image_name
from cephra.node.bench.space import Image, Usage
from cephra.node.ceph.counters import ClusterState
from cephra.plan.build import Plan
from cephra.plan.loads import images as image_plan
from cephra.ra.units import counted, size_text
from cephra.results.validation import checked
from cephra.run.measure.measuring import Hopeless
from cephra.run.session import Session
from cephra.tools.command import Deadline

COUNTED_MARGIN, WATCHED_MARGIN = 0.10, 0.05
"""Below Ceph's near-full mark: for the cluster's mean before writing, and for its fullest OSD while writing."""
STALE_S = 12
"""Ceph's figures can be so old. Space that is being freed shows by then, and space that is being filled too."""
BLIND_S = 60


class TooFull(Hopeless):
    pass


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
    def most(self) -> int:
        return int(self.usage["capacity"] * (self.usage["near_full"] - COUNTED_MARGIN))

    @property
    def taken(self) -> int:
        return self.other + sum(image["raw_bytes"] for image in self.earlier)

    @property
    def in_the_way(self) -> list[Image]:
        """Filling images takes hours, so they stay while there is room."""
        return self.earlier if self.taken + self.wanted > self.most else []

    def refusal(self, taken: int) -> TooFull:
        usage, share = self.usage, self.usage["near_full"] - COUNTED_MARGIN
        largest = sorted(usage["pools"].items(), key=lambda pool: -pool[1])[:3]
        pools = ", ".join(f"{name} ({size_text(size)})" for name, size in largest)
        return TooFull(
            f"The test's data needs {size_text(self.needed)} with its copies, and {size_text(taken)} of the cluster's "
            f"{size_text(usage['capacity'])} are taken. cephra fills it to {share:.0%} at most, as Ceph warns at "
            f"{usage['near_full']:.0%}. The largest pools are {pools}. "
            "Lower cephra.benchmark.images.size or objects.size, or free some space; orch.clean removes cephra's data"
        )


def count(plan: Plan, usage: Usage) -> Account:
    data = plan.data
    on_images = {load.pool for load in image_plan.users(plan.points)}
    names = {(plan.images_in(pool), image_name(n), data.image_size) for pool in on_images for n in range(data.images)}
    planned = int(data.images * data.image_size * image_plan.copies(plan.pools, plan.points))
    writes = any(drivers.named(point.tool).works_on == "objects" and point.writes for point in loads_of(plan.points))
    return Account(
        usage,
        planned,
        needed=data.raw_size,
        wanted=max(data.raw_size, planned + (data.write_limit or 0) // 2 if writes else 0),
        earlier=[image for image in usage["images"] if (image["pool"], image["name"], image["size"]) not in names],
        other=max(usage["used"] - sum(image["raw_bytes"] for image in usage["images"]), 0),
    )


def _count(session: Session) -> Account:
    reply = session.on_admin("usage", osds=session.survey.measured_osds)
    return count(session.plan, checked(reply, Usage, session.survey.admin))


def preview(session: Session) -> list[str]:
    """For a dry run: what `make_room` would do."""
    account = _count(session)
    if account.other + account.needed > account.most:
        raise account.refusal(account.other)
    return [f"would remove {_named(account.in_the_way)}"] if account.in_the_way else []


def make_room(session: Session) -> Room:
    """The plan's room, less what the cluster holds besides."""
    account = _count(session)
    if images := account.in_the_way:
        session.progress.line(f"removing {_named(images)}")
        for pool in dict.fromkeys(image["pool"] for image in images):
            names = [image["name"] for image in images if image["pool"] == pool]
            session.on_admin("remove_images", DELETION_S, pool=pool, names=names)
        account = _count(session)
    patience, least = Deadline(STALE_S, follows_progress=True), account.taken
    while account.taken + account.wanted > account.most and not patience.has_passed(str(least // 2**28)):
        session.progress.doing("waiting for space to be freed")
        session.fleet.wait(lambda: "waiting", 3)
        account = _count(session)
        least = min(least, account.taken)
    if account.taken + account.needed > account.most:
        raise account.refusal(account.taken)
    room, free = session.plan.room, account.most - account.taken - account.planned
    writable = {name: min(size, free / session.plan.pools[name].overhead) for name, size in room.writable.items()}
    return replace(room, writable=writable)


def _named(images: Sequence[Image]) -> str:
    size = size_text(sum(image["raw_bytes"] for image in images))
    return f"{counted(len(images), 'image')} of earlier runs ({size}), to make room"


class Guard:
    """Of one load. It stops none that only reads."""

    def __init__(self, states: Sequence[ClusterState], writes: bool = True) -> None:
        self._states, self._writes = states, writes
        self.too_full: TooFull | None = None

    def reason_to_stop(self, start: float) -> str | None:
        if not self._writes:
            return None
        if not self._states or time.time() - (now := self._states[-1])["time"] > BLIND_S:
            return f"the cluster has not told how full it is for {BLIND_S} s"
        fullest, counted_mean = now["fullest"], now["fullest"]["near_full"] - COUNTED_MARGIN
        earlier = next((each for each in reversed(self._states) if each["time"] <= now["time"] - STALE_S), now)
        by_now = 2 * fullest["share"] - earlier["fullest"]["share"]
        if 0 < fullest["mean"] < counted_mean:  # however fast it goes, the load ends at the mean that was counted
            by_now = min(by_now, fullest["share"] * counted_mean / fullest["mean"])
        if not self.too_full and max(by_now, fullest["share"] + WATCHED_MARGIN) >= fullest["near_full"]:
            self.too_full = TooFull(
                f"{fullest['osd']} was {fullest['share']:.0%} full and rising, with the mean at {fullest['mean']:.0%}. "
                f"Ceph warns at {fullest['near_full']:.0%}, so cephra stopped writing. See `ceph osd df`. Lower "
                "cephra.benchmark.images.size or objects.size, give the pool more placement groups, or free some space"
            )
        return str(self.too_full) if self.too_full else None
