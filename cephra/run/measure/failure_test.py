"""Measures a point through the failure and the return of OSDs. The fault itself is a hook, a `Disruption`."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra import studies
from cephra.errors import CephraError, list_problems
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import Check, FailureResult, ForeignLoad, Result
from cephra.node.bench.cluster_fingerprint import Fingerprint
from cephra.node.functions import cephra_cluster
from cephra.run import restore
from cephra.run.measure import checks, load_figures, phases
from cephra.run.measure.conditions import Conditions, Established
from cephra.run.measure.disruption import Disruption
from cephra.run.measure.errors import Refused
from cephra.run.measure.faults import Victims
from cephra.run.measure.guard import Guard
from cephra.run.measure.measurement import Attempt, Measurement, Results
from cephra.run.measure.order import Order
from cephra.run.measure.outage import Outage
from cephra.run.measure.output import Load, Parsed
from cephra.run.measure.rolling_restart import RollingRestart
from cephra.studies.failure.summary import summarise

OTHER_POOLS_S = 30
"""How long pools that are not the test's get to recover from the test before."""
ASK_AGAIN_S = 3
LIVE_FROM_ISSUE = (
    "the latency of the phases and the timeline counts from when an I/O was issued, not from when it was due, "
    "so a pause shows in their IOPS and hardly in their percentiles"
)


class FailureTest(Measurement):
    """One iteration of a point during which OSDs fail. However an attempt ends, the journal has them started again."""

    def __init__(
        self, conditions: Conditions, point: Point, failure: Failure, iteration: int, victims: Sequence[Victims]
    ) -> None:
        """`victims` has the OSDs of one host, or in a rolling restart those of each host in its turn."""
        self.conditions = conditions
        self.point = point
        self.failure = failure
        self.iteration = iteration
        self.victims = victims
        self.label = point.name
        self.estimate_s = studies.estimate_s(point, 1)
        self.unfinished: str | None = None
        """Why a rolling restart with a valid result left hosts out."""
        self._context = conditions.context

    def await_consent(self) -> str | None:
        """Wait a while for Ceph to agree that the OSDs can be stopped. Returns its objection if it does not."""
        fleet = self._context.fleet

        def ask_ceph() -> str | None:
            try:
                self._require_safe_to_stop()
            except Refused as refusal:
                fleet.wait(lambda: "asking again soon", ASK_AGAIN_S)
                return str(refusal)
            return None

        return fleet.wait(ask_ceph, OTHER_POOLS_S)

    def prepare(self, number: int, cleanup: contextlib.ExitStack) -> Attempt:
        point = self.point
        failure = self.failure
        conditions = self.conditions
        self.repair_osds()
        conditions.recheck()
        hook_class = RollingRestart if failure.is_rolling else Outage
        longest_s = point.runtime_s + hook_class.compute_longest_s(failure)
        established = conditions.establish(replace(point, runtime_s=longest_s))
        fingerprint = established.fingerprint
        if failure.mclock_profile:
            cleanup.callback(self._give_back_mclock_profile)
            self._context.on_admin(cephra_cluster.use_mclock_profile(self._context.survey.fsid, failure.mclock_profile))
            fingerprint = conditions.drift.take_fingerprint()
        if failure.rebuild:  # once more, now that the test's data is written
            self._require_safe_to_stop()
        guard = conditions.make_guard(point, expects_outage=True)
        outage = self._make_disruption(established.lag_s, guard)
        order = Order(
            label=point.name,
            requests=established.requests,
            runtime_s=longest_s,
            ramp_s=point.ramp_s,
            hooks=[guard, outage],
            evidence_s=point.runtime_s,
        )
        return Attempt(order, _FailureAttempt(self, number, established, fingerprint, guard, outage).judge)

    def summarise(self, results: Sequence[Result]) -> str | None:
        (result,) = (result for result in results if isinstance(result, FailureResult))
        summary = f"{self.label}: {result.text}"
        if result.rolling and result.rolling.unfinished:
            self.unfinished = summary
        return summary

    def repair_osds(self) -> None:
        """Start the OSDs that the journal has as stopped, and wait until Ceph has them up."""
        restore.start_osds(self._context.fleet, self._context.store)

    def _make_disruption(self, lag_s: float, guard: Guard) -> Disruption:
        observation = self.conditions.observation
        if self.failure.is_rolling:
            return RollingRestart(observation, self.point, self.failure, self.victims, lag_s, guard)
        return Outage(observation, self.point, self.failure, self.victims[0], lag_s)

    def _require_safe_to_stop(self) -> None:
        """Ask Ceph about the OSDs that are stopped first."""
        rebuilt_pool = self.point.pool if self.failure.rebuild else None
        question = cephra_cluster.require_safe_to_stop(self._context.survey.fsid, self.victims[0].names, rebuilt_pool)
        try:
            self._context.on_admin(question)
        except CephraError as error:
            raise Refused(list_problems(error)) from None

    def _give_back_mclock_profile(self) -> None:
        """Try to restore the cluster's own profile. The step's end does so in any case."""
        with contextlib.suppress(CephraError):
            self._context.on_admin(cephra_cluster.use_mclock_profile(self._context.survey.fsid))
        self.conditions.drift.forget_last_fingerprint()


@dataclass(frozen=True)
class _FailureAttempt:
    """One attempt, with all that was known before its load."""

    test: FailureTest
    number: int
    established: Established
    fingerprint: Fingerprint
    """Of the cluster as the load began, with the test's mClock profile."""
    guard: Guard
    outage: Disruption

    def judge(self, load: Load) -> Results:
        """Bring the OSDs back, and make all checks. The load has gone on past the recovery, so no figure is late."""
        self.guard.raise_if_stopped()
        # If that fails now, the result is still worth keeping, and it is tried again later.
        with contextlib.suppress(CephraError):
            self.test.repair_osds()
        return [(self._make_result(load), load.files())]

    def _make_result(self, load: Load) -> FailureResult:
        point = self.test.point
        window = load.window
        parsed = load.parse_point(point)
        own_figures = load_figures.add_up(point, parsed.clients)
        foreign = self.test.conditions.measure_foreign_load(
            window.first, window.last, own_figures.flows, self.established.lag_s
        )
        notes = list(self.established.notes)
        if point.rate_iops and any(output.program.live_latency_from_issue for output in load.outputs):
            notes.append(LIVE_FROM_ISSUE)
        notes += phases.note_unplaced_wait(self.outage.seconds, parsed.clients)
        verdict = checks.reach_verdict(self._check(load, parsed, foreign), notes)

        course = self.outage.sum_up(window.first)
        result = FailureResult(
            point=replace(point, beside=(), first_client=0),
            name=point.name,
            workload=point.workload,
            iteration=self.test.iteration,
            attempt=self.number,
            valid=verdict.valid,
            problems=verdict.problems,
            notes=verdict.notes,
            checks=verdict.checks,
            started=load.started,
            ended=load.ended,
            foreign_load=foreign,
            stopped=course.stopped,
            events_s=course.events_s,
            clean_s=course.clean_s,
            redundant_s=course.redundant_s,
            rolling=course.rolling,
            longest_pause_s=max((output.stalled_s for output in load.outputs), default=None),
            phases=phases.split_into_phases(self.outage.seconds, course.spans),
            timeline=phases.make_timeline(self.outage.seconds, self.outage.unclean, course.stopped.at or window.first),
        )
        if verdict.valid:
            result = replace(result, text=summarise(result))
        return result.with_fields(load.trace(window.means()), own_figures, self.established.preparation)

    def _check(self, load: Load, parsed: Parsed, foreign: ForeignLoad | None) -> list[Check]:
        point = self.test.point
        conditions = self.test.conditions
        least_s = point.runtime_s + self.test.failure.down_s
        all_checks = [self.outage.check()]
        # A pause in the I/O is what this test is to find.
        all_checks += checks.check_timed_load(load, parsed, point.jobs, least_s, expects_pauses=True)
        all_checks += checks.check_links(load.window.flapped, checks.list_unwatched_hosts(load.window))
        if checks.have_passed(all_checks):
            ios = sum(flow.ios for client in parsed.clients for flow in client.flows)
            all_checks.append(phases.check_seconds(self.outage.seconds, ios))
            all_checks.append(conditions.drift.check_now(self.fingerprint))
            all_checks += conditions.check_foreign_load(foreign)
            all_checks += load_figures.check_latency_from_due(point, parsed.clients)
        return all_checks
