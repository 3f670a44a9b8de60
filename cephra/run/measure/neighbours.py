"""Watches, second by second, whether the load of a measuring step may go on beside the cluster's other clients."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.master.journal import StoppedOsds
from cephra.node.ceph.counters import ClusterState
from cephra.run.cluster import consent
from cephra.run.cluster.consent import LoadStopped
from cephra.run.context import Measuring
from cephra.run.measure.health_watch import HealthWatch

BLIND_S = 60
"""Beside other clients, a load is stopped if the cluster has not been seen for this long."""


class Neighbours:
    """Looks out for other clients and for worsening health. Once it has found a reason to stop, it keeps it."""

    def __init__(self, context: Measuring, states: Sequence[ClusterState]) -> None:
        self._context = context
        self._states = states
        self._settings = context.plan.settings
        self._health = HealthWatch()
        self._is_watching_health = False
        self._stopped_by_cephra: set[str] = set()
        self._newest_seen = 0.0
        self._stop: LoadStopped | None = None

    def begin(self) -> None:
        """Take the cluster's health from now on as the yardstick. Later calls change nothing."""
        if consent.is_shared(self._settings) and not self._is_watching_health:
            self._is_watching_health = True
            self._newest_seen = 0.0
            self._judge_all([self._states[-1]])

    def expect_outage(self) -> None:
        """Excuse the health warnings of a failure test, which is about to stop OSDs."""
        self._health.expect_outage()

    def reason_to_stop(self) -> LoadStopped | None:
        """Judge the states that have come since the last call."""
        self._judge_all([state for state in self._states if state["time"] > self._newest_seen])
        return self._stop

    def reason_to_stop_load(self) -> LoadStopped | None:
        """Do as `reason_to_stop`. While load runs, it is also a reason that the cluster no longer answers."""
        if self.reason_to_stop() or not self._is_watching_health:
            return self._stop
        if self._context.clock.time() - self._newest_seen > BLIND_S:
            self._stop = consent.stop_for_health([f"it has not answered for {BLIND_S} s"])
        return self._stop

    def raise_if_stopped(self) -> None:
        """Raise `LoadStopped` if no more load may run."""
        stop = self.reason_to_stop()
        if stop:
            raise stop

    def _judge_all(self, states: Sequence[ClusterState]) -> None:
        for state in states:
            self._newest_seen = max(self._newest_seen, state["time"])
            self._stop = self._stop or self._judge(state)

    def _judge(self, state: ClusterState) -> LoadStopped | None:
        if state["clients_pools"] and not consent.is_given(self._settings):
            return consent.stop_for_clients(self._settings, state["clients_pools"])
        if not self._is_watching_health:
            return None
        worse = self._health.what_is_worse(state["health"], state["time"])
        failed = self._list_failed_osds(state)
        if failed:
            worse.append(f"{', '.join(failed)} did not stay up")
        return consent.stop_for_health(worse) if worse else None

    def _list_failed_osds(self, state: ClusterState) -> list[str]:
        """List the OSDs that are down or out, and that no failure test of cephra's has stopped."""
        if not self._stopped_by_cephra.issuperset(state["down"]):
            for entry in self._context.store.journal.of(StoppedOsds):
                self._stopped_by_cephra.update(entry.names)
        return [name for name in state["down"] if name not in self._stopped_by_cephra]
