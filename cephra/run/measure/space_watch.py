"""Watches how full the OSDs are while a load writes."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.clock import Clock
from cephra.node.ceph import healing
from cephra.node.ceph.counters import ClusterState
from cephra.node.ceph.healing import ALLOWANCE_AFTER_LOSS, COUNTED_MARGIN, WATCHED_MARGIN
from cephra.run.measure.errors import TooFull

STALE_S = 12
"""Ceph's figures can be this old. Space that is being freed shows by then, and space that is being filled too."""
BLIND_S = 60
"""A load that writes is stopped if the cluster has not been seen for this long."""
MEND = (
    "See `ceph osd df`. Lower cephra.benchmark.images.size or objects.size, give the pool more placement groups, "
    "or free some space"
)


class SpaceWatch:
    """Tells when one load must stop writing. It stops none that only reads."""

    def __init__(
        self, states: Sequence[ClusterState], clock: Clock, writes: bool = True, keeps_room_to_heal: bool = True
    ) -> None:
        """Watch the cluster's `states`. Only a failure test may use the room that is kept for healing."""
        self.too_full: TooFull | None = None
        """Once set, it stays."""
        self._states = states
        self._clock = clock
        self._writes = writes
        self._keeps_room_to_heal = keeps_room_to_heal

    def reason_to_stop(self) -> str | None:
        """Say why the load must stop, by the cluster's newest state."""
        if not self._writes:
            return None
        if not self._states or self._clock.time() - self._states[-1]["time"] > BLIND_S:
            return f"the cluster has not told how full it is for {BLIND_S} s"
        now = self._states[-1]
        earlier = next((state for state in reversed(self._states) if state["time"] <= now["time"] - STALE_S), now)
        self.too_full = self.too_full or _find_near_full(now, earlier)
        # While OSDs are down, Ceph reports no space for them, and the others may be healing already.
        if self._keeps_room_to_heal and not now["down"]:
            self.too_full = self.too_full or _find_too_full_to_heal(now, earlier)
        return str(self.too_full) if self.too_full else None


def _extrapolate(share: float, earlier_share: float, state: ClusterState) -> float:
    """Estimate what a rising share has reached by now, as Ceph's figures are `STALE_S` old."""
    expected = share + (share - earlier_share)
    mean = state["fullest"]["mean"]
    counted_mean = healing.fill_limit(state["after_loss"]["heal_share"], COUNTED_MARGIN, state["fullest"]["near_full"])
    if 0 < mean < counted_mean:  # however fast it goes, the load ends at the mean that was counted
        return min(expected, share * counted_mean / mean)
    return expected


def _find_near_full(now: ClusterState, earlier: ClusterState) -> TooFull | None:
    fullest = now["fullest"]
    expected = _extrapolate(fullest["share"], earlier["fullest"]["share"], now)
    if max(expected, fullest["share"] + WATCHED_MARGIN) < fullest["near_full"]:
        return None
    return TooFull(
        f"{fullest['osd']} was {fullest['share']:.0%} full and rising, with the mean at {fullest['mean']:.0%}. "
        f"Ceph warns at {fullest['near_full']:.0%}, so cephra stopped writing. {MEND}"
    )


def _find_too_full_to_heal(now: ClusterState, earlier: ClusterState) -> TooFull | None:
    fullest = now["fullest"]
    share = now["after_loss"]["fullest_share"]
    expected = _extrapolate(share, earlier["after_loss"]["fullest_share"], now)
    if max(expected, share + WATCHED_MARGIN) < fullest["near_full"] + ALLOWANCE_AFTER_LOSS:
        return None
    return TooFull(
        f"{fullest['osd']} was {fullest['share']:.0%} full and rising. Healing the loss of a "
        f"{now['after_loss']['failure_domain']} would fill an OSD to {share:.0%}. "
        f"Ceph warns at {fullest['near_full']:.0%}, so cephra stopped writing. {MEND}"
    )
