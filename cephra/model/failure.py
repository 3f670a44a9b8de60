"""The failure that a failure test causes: which OSDs stop, how, and for how long."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

from cephra.model.setting import Checked, Choice, Count, Flag, ListOf, Seconds, Sweep, Text, key

SHORTEST_DOWN_S = 10
LONGEST_AFTER_S = 60
EACH_HOST = "each_host"
ROLLING_TIME_S = 3600
LONGEST_ROLLING_DOWN_S = 300
"""Half of `mon_osd_down_out_interval`, after which Ceph would move the host's data."""
MCLOCK_PROFILES = ("high_client_ops", "balanced", "high_recovery_ops")


def _strip_osd_prefix(written: object) -> object:
    return written.strip().lower().removeprefix("osd.") if isinstance(written, str) else written


@dataclass(frozen=True)
class Failure:
    """Stops OSDs in the middle of each point, and keeps up the load until the cluster has recovered.

    A workload's `failure` may leave times open and sweep mClock profiles. `for_points` settles both.
    """

    stop: str = key(
        Choice(("osd", "host", EACH_HOST)),
        "What to stop: one OSD, all OSDs of one host, or those of each host in turn, as an upgrade does.",
    )
    osd: int | None = key(
        Checked(Count(least=0), before=_strip_osd_prefix),
        "The OSD to stop, as `3` or `osd.3`. By default, the highest on `host`.",
        default=None,
    )
    host: str | None = key(Text(), "The minion on which to stop them. By default, the last OSD host.", default=None)
    hosts: tuple[str, ...] = key(
        ListOf(Text(), least=1),
        "With `each_host`, the minions to go through, in this order. By default, all OSD hosts.",
        default=None,
        if_unset=(),
    )
    max_time_s: int = key(
        Seconds(least=10),
        "With `each_host`, the time from the first stop after which no further host is begun. By default, an hour.",
        default=None,
        name="max_time",
        if_unset=0,
    )
    down_s: int = key(
        Seconds(least=SHORTEST_DOWN_S),
        "How long they stay stopped, at least 10 s. By default, the workload's `runtime`, or with `each_host` no time.",
        default=None,
        name="down",
        if_unset=0,
    )
    max_recovery_s: int = key(
        Seconds(least=10),
        "The longest that the load waits for the cluster to become clean, once they are started or marked out.",
        default=1800,
        name="max_recovery",
    )
    after_s: int = 0
    """How long the load goes on once the cluster is clean."""
    kill: bool = key(
        Flag(),
        "Kills their processes outright, as a crash would. By default they are shut down in good order.",
        default=False,
    )
    rebuild: bool = key(
        Flag(),
        "After `down`, marks them out in place of starting them, so that Ceph rebuilds their data on the other OSDs.",
        default=False,
    )
    mclock_profile: str | None = None
    """The profile of all OSDs during one point. None leaves the cluster's own."""
    swept_profiles: tuple[str, ...] = key(
        Sweep(Choice(MCLOCK_PROFILES)),
        "The mClock profile of all OSDs during the test. A list is swept. By default, the cluster's own.",
        default=None,
        name="mclock_profile",
        if_unset=(),
    )

    def __post_init__(self) -> None:
        if self.osd is not None and (self.hits_whole_host or self.host):
            raise ValueError("`osd` names one OSD; it goes with neither `host` nor `stop: host`")
        if self.is_rolling:
            self._validate_rolling()
        elif self.hosts or self.max_time_s:
            raise ValueError("`hosts` and `max_time` go with `stop: each_host`")

    def _validate_rolling(self) -> None:
        if self.osd is not None or self.host:
            raise ValueError("`stop: each_host` takes neither `osd` nor `host`; `hosts` can name some of the hosts")
        if self.kill or self.rebuild:
            raise ValueError("`stop: each_host` restarts OSDs in good order; it goes with neither `kill` nor `rebuild`")
        if self.down_s > LONGEST_ROLLING_DOWN_S:
            raise ValueError("with `stop: each_host`, `down` is 5m at most, so that Ceph marks no OSD out")
        if len(set(self.hosts)) < len(self.hosts):
            raise ValueError("`hosts` names a minion twice")

    @property
    def is_rolling(self) -> bool:
        """Whether it restarts the OSDs of one host after another."""
        return self.stop == EACH_HOST

    @property
    def hits_whole_host(self) -> bool:
        return self.stop == "host"

    def for_points(self, runtime_s: int) -> list[Failure]:
        """Give the failure of each point of a workload with this runtime: one for each mClock profile."""
        timed = replace(self, after_s=min(runtime_s, LONGEST_AFTER_S), swept_profiles=())
        if self.is_rolling:
            timed = replace(timed, max_time_s=self.max_time_s or ROLLING_TIME_S)
        else:
            timed = replace(timed, down_s=self.down_s or max(runtime_s, SHORTEST_DOWN_S))
        return [replace(timed, mclock_profile=profile) for profile in self.swept_profiles] or [timed]

    def as_json(self) -> dict[str, object]:
        """Give one point's failure as plans and results store it. Its keys are the fields' names."""
        stored = asdict(self)
        del stored["swept_profiles"]
        if self.is_rolling:
            stored["hosts"] = list(self.hosts)
        else:  # so that its point stays equal to that of an earlier release
            del stored["hosts"]
            del stored["max_time_s"]
        return stored

    def __str__(self) -> str:
        """Give the end of a point's name, such as `host:node3 kill`."""
        if self.osd is not None:
            words = [f"osd.{self.osd}"]
        elif self.host:
            words = [f"{self.stop}:{self.host}"]
        else:
            words = [self.stop]
        if self.kill:
            words.append("kill")
        if self.rebuild:
            words.append("rebuild")
        if self.mclock_profile:
            words.append(self.mclock_profile)
        return " ".join(words)
