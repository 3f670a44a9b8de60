"""Asks the OSDs to report their counters now, which shortens the wait for a point's verdict."""

from __future__ import annotations

import math

from cephra.master.bus import Event
from cephra.master.fleet import BackgroundJob
from cephra.node.functions import cephra_cluster
from cephra.run.context import Measuring

POLLING_S = 0.1
"""A state of the cluster is read this long before the time that it bears."""


class CounterFlush:
    """A watcher of the fleet that follows the newest request. If that fails, the counters come in their own time."""

    def __init__(self, context: Measuring) -> None:
        self._context = context
        self._job: BackgroundJob[None] | None = None
        self._requested_at = -math.inf
        self._reported_at = math.inf

    def request(self, load_ended: float) -> None:
        """Ask for the counters of a load, unless a request that was made after its end is under way or was met."""
        has_failed = self._job is not None and self._job.fault is not None
        if self._requested_at >= load_ended and not has_failed:
            return
        context = self._context
        survey = context.survey
        self._requested_at = context.clock.time()
        self._reported_at = math.inf
        call = cephra_cluster.flush_stats(survey.fsid, survey.measured_osds)
        self._job = context.fleet.start(survey.admin, call, math.inf)

    def reported_at(self, load_ended: float) -> float:
        """Return the time from which the manager is known to have all that the OSDs counted of a load, or infinity."""
        return self._reported_at if self._requested_at >= load_ended else math.inf

    def hear(self, event: Event) -> None:
        if self._job and self._job.is_over and not self._job.fault:
            self._job = None
            self._reported_at = self._context.clock.time() + POLLING_S

    def tick(self) -> None:
        """Do nothing: the answer comes as an event."""
