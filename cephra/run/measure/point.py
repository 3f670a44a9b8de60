"""Measures one iteration of a Ceph point. Its result is stored at once, and is valid when Ceph's figures are in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from cephra import drivers, studies
from cephra.drivers.driver import Counts
from cephra.errors import CephraError
from cephra.metrics import series
from cephra.model.point import Point
from cephra.model.results import Beside, CephResult, Check, Labels, Result
from cephra.results.recorder import Recorder
from cephra.run.measure import checks, cluster_checks, load_figures
from cephra.run.measure.cluster_checks import Span
from cephra.run.measure.conditions import Conditions, Established
from cephra.run.measure.drift_check import PendingDriftCheck
from cephra.run.measure.early_stop import EarlyStops, SteadyWatch, Task
from cephra.run.measure.measurement import Attempt, Measurement, PendingVerdict, Results
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import LoadHook, Order
from cephra.run.measure.output import Load, Parsed, measure_io_skew
from cephra.run.measure.sparing import Sparing
from cephra.run.sampling.gathering import list_client_rates
from cephra.stats import figures
from cephra.tools.results import Client, combine, list_thin_percentiles

OVERDUE_S = 10
"""A verdict waits this much longer for Ceph's figures than they should take."""
RECENT_STATES = 3
UNJUDGED = "the run was cut off before Ceph's figures for it were in"


@dataclass(frozen=True)
class PointBatch:
    """What the points that a study asks for in one call have in common."""

    conditions: Conditions
    labels: Labels
    early_stops: EarlyStops
    sparing: Sparing | None
    """None if every iteration is to be measured."""


class PointMeasurement(Measurement):
    """One iteration of one steady load on Ceph."""

    def __init__(self, batch: PointBatch, task: Task) -> None:
        self.batch = batch
        self.point, self.iteration = task
        has_iterations = batch.conditions.context.plan.settings.benchmark.iterations > 1
        is_numbered = has_iterations or self.iteration > 1
        self.label = f"{self.point.name} #{self.iteration}" if is_numbered else self.point.name
        self.estimate_s = self.point.seconds + studies.OVERHEAD_S

    def prepare(self, number: int, cleanup: ExitStack) -> Attempt:
        point = self.point
        conditions = self.batch.conditions
        steady_watch = self.batch.early_stops.watch(point)
        hooks: list[LoadHook] = [conditions.make_guard(point), _OsdWatch(conditions.observation)]
        if steady_watch:
            hooks.append(steady_watch)
        established = conditions.establish(point)
        server_counters = established.data.read_server_counters(point)
        order = Order(
            label=point.name,
            point=point,
            requests=established.requests,
            runtime_s=point.runtime_s,
            ramp_s=point.ramp_s,
            hooks=hooks,
            evidence_s=point.runtime_s,
            may_batch=not steady_watch,
            paper=series.find_paper_figures(point, conditions.context.plan.published),
        )
        return Attempt(order, _PointAttempt(self, number, established, server_counters, steady_watch).judge)

    def summarise(self, results: Sequence[Result]) -> str | None:
        (result,) = (result for result in results if isinstance(result, CephResult))
        return f"{self.label}: {figures.format_line(result.flows, result.point)}{figures.format_remarks(result)}"

    def list_problems(self, results: Sequence[Result]) -> list[str]:
        return [f"{self.label}: {problem}" for result in results for problem in result.problems]

    def would_remove_data(self) -> bool:
        return self.batch.conditions.would_remove_data(self.point)

    def skip_if_needless(self) -> bool:
        if not self.batch.sparing or not self.batch.early_stops.iterations_agree(self.point):
            return False
        self.batch.sparing.spare(self.point.name, self.iteration, self)
        return True

    def recall_skipped(self) -> Sequence[Measurement]:
        return self.batch.sparing.recall(self.point.name) if self.batch.sparing else ()


class _OsdWatch(LoadHook):
    """Stops a load as soon as an OSD has gone down or restarted, since it can no longer be valid."""

    def __init__(self, observation: Observation) -> None:
        self._states = observation.telemetry.cluster
        self._clock = observation.context.clock

    def reason_to_stop(self, start: float) -> str | None:
        return cluster_checks.find_osd_fault(list(self._states)[-RECENT_STATES:], start, self._clock.time())


@dataclass(frozen=True)
class _PointAttempt:
    """One attempt, with all that was known before its load."""

    measurement: PointMeasurement
    number: int
    established: Established
    server_counters: Mapping[str, Counts]
    """By workload, what the daemons that serve it had counted before the load."""
    steady_watch: SteadyWatch | None

    def judge(self, load: Load) -> Results | PendingVerdict:
        """Make the checks that need no late figures of Ceph. If they pass, the verdict is pending."""
        point = self.measurement.point
        batch = self.measurement.batch
        observation = batch.conditions.observation
        parts = load.split(point)
        parsed = [part.parse_point(its_load) for part, its_load in zip(parts, point.loads, strict=True)]
        clients_by_load = [part.clients for part in parsed]
        everything = Parsed(
            clients=[client for clients in clients_by_load for client in clients],
            problems=list(dict.fromkeys(problem for part in parsed for problem in part.problems)),
        )
        evidence_host = observation.context.survey.admin
        observation.telemetry.keep_evidence(
            load.window, evidence_host, {"clients": list_client_rates(clients_by_load[0])}
        )

        early_end = None if everything.problems else self._explain_early_end(parts[0], clients_by_load[0])
        jobs = sum(its_load.jobs for its_load in point.loads)
        client_checks = checks.check_timed_load(load, everything, jobs, self._find_least_runtime_s(load, early_end))
        drift_check = None
        if checks.have_passed(client_checks):
            client_checks += self._check_each_load(clients_by_load, early_end)
            drift_check = batch.conditions.drift.check_soon(self.established.fingerprint)

        result = self._make_result(load, clients_by_load, early_end, self._add_visible_faults(load, client_checks))
        if not drift_check or not result.valid:
            return [(result, load.files())]
        batch.early_stops.learn(result)
        return _PendingPoint(self, load, clients_by_load, client_checks, drift_check, result)

    def _explain_early_end(self, load: Load, clients: list[Client]) -> str | None:
        """Say why the point's tool ended by itself before its time, if that is planned for."""
        point = self.measurement.point
        if load.finished:
            ended_by_itself = [(output.host, output.name) for output in load.outputs if not output.finished]
            clients = load.select(ended_by_itself).parse_point(point).clients
        short = [client for client in clients if client.seconds < point.runtime_s]
        if not short:
            return None
        return drivers.get_driver(point.tool).early_end(point, short, self.established.data.budget)

    def _find_least_runtime_s(self, load: Load, early_end: str | None) -> float:
        """Return how long each client must have run."""
        point = self.measurement.point
        if early_end:
            return 0
        if point.until_steady and load.finished:
            return point.until_steady.min_runtime_s
        return point.runtime_s

    def _check_each_load(self, clients_by_load: list[list[Client]], early_end: str | None) -> list[Check]:
        """Make the checks of the point's own load, and of each load beside it."""
        point = self.measurement.point
        data = self.established.data
        before = self.server_counters
        try:
            after = data.read_server_counters(point)
        except CephraError as error:
            return [Check("daemons", False, f"their counters could not be read after the point: {error}")]
        all_checks = []
        for its_load, clients in zip(point.loads, clients_by_load, strict=True):
            driver = drivers.get_driver(its_load.tool)
            all_checks.append(_check_queues(its_load, clients, early_end, is_beside=its_load is not point))
            all_checks += checks.check_spare_cpu(clients)
            all_checks += load_figures.check_latency_from_due(its_load, clients)
            verdicts = list(driver.check_clients(its_load, clients, data.budget))
            if its_load.workload in before:
                verdicts += driver.cross_check(its_load, clients, before[its_load.workload], after[its_load.workload])
            all_checks += [Check(*verdict) for verdict in verdicts]
        return all_checks

    def _add_visible_faults(self, load: Load, client_checks: list[Check]) -> list[Check]:
        """Add the faults of OSDs and links that show already. That there are none is known only later."""
        states = list(self.measurement.batch.conditions.observation.telemetry.cluster)
        all_checks = list(client_checks)
        if fault := cluster_checks.find_osd_fault(states, load.started, load.ended):
            all_checks.insert(0, Check("osds", False, fault))
        if load.window.flapped:
            all_checks += checks.check_links(load.window.flapped)
        return all_checks

    def _make_result(
        self, load: Load, clients_by_load: list[list[Client]], early_end: str | None, all_checks: list[Check]
    ) -> CephResult:
        point = self.measurement.point
        clients, *clients_beside = clients_by_load
        over_s = max(client.seconds for client in clients) if early_end else None
        own_figures = load_figures.add_up(point, clients, over_s)
        ios = sum(rates["ios"] for rates in own_figures.directions.values())
        beside = [
            Beside(point=replace(other, first_client=0), **vars(load_figures.add_up(other, its_clients)))
            for other, its_clients in zip(point.beside, clients_beside, strict=True)
        ]
        verdict = checks.reach_verdict(all_checks, self.established.notes)
        result = CephResult(
            point=replace(point, beside=(), first_client=0),
            name=point.name,
            workload=point.workload,
            iteration=self.measurement.iteration,
            attempt=self.number,
            valid=verdict.valid,
            problems=verdict.problems,
            notes=verdict.notes,
            checks=verdict.checks,
            started=load.started,
            ended=load.ended,
            beside=beside,
            io_skew_s=measure_io_skew(clients),
            measured_s=min((client.seconds for client in clients), default=None),
            too_short_for=list_thin_percentiles(own_figures.flows),
            steady=self.steady_watch.describe_end(load.finished, ios) if self.steady_watch else None,
        )
        trace = load.trace(load.window.means())
        result = result.with_fields(trace, own_figures, self.measurement.batch.labels, self.established.preparation)
        return studies.add_figures(result)


def _check_queues(load: Point, clients: list[Client], early_end: str | None, is_beside: bool) -> Check:
    """Check that a load's queues stayed full, unless they were not meant to.

    The reason becomes a note only if it bears on the point's own figures: its early end, or its fixed rate.
    """
    held_to_rate = load_figures.describe_rate(load, combine(clients))
    note = None if is_beside else early_end or held_to_rate
    why_not_full = note or held_to_rate or drivers.get_driver(load.tool).why_queues_not_full(load)
    check = checks.check_in_flight(clients, load.queue_depth, why_not_full)
    if check.passed is None and not note:
        return replace(check, passed=True)
    return check


class _PendingPoint(PendingVerdict):
    """A point that waits for Ceph's counters and PG states, which lag, and for the drift check."""

    def __init__(
        self,
        attempt: _PointAttempt,
        load: Load,
        clients_by_load: list[list[Client]],
        client_checks: list[Check],
        drift_check: PendingDriftCheck,
        result: CephResult,
    ) -> None:
        self._point = attempt.measurement.point
        self._batch = attempt.measurement.batch
        self._conditions = self._batch.conditions
        self._context = self._conditions.context
        self._states = self._conditions.observation.telemetry.cluster
        self._established = attempt.established
        self._load = load
        self._clients_by_load = clients_by_load
        self._client_checks = client_checks
        self._drift_check = drift_check
        self._result = result
        self._ended = load.ended

    def record_as_pending(self, recorder: Recorder) -> None:
        unjudged = replace(self._result, valid=False, problems=[UNJUDGED], pending=True)
        self._result = recorder.add(unjudged, self._load.files())

    def hurry(self) -> None:
        self._context.progress.doing("waiting for Ceph's counters")
        self._conditions.counter_flush.request(self._load.collected)
        self._conditions.drift.hurry()

    def is_due(self) -> bool:
        due = self._ended + self._compute_remaining_lag_s()
        has_figures = bool(self._states) and self._states[-1]["time"] >= due
        is_overdue = self._context.clock.time() > due + OVERDUE_S
        return (has_figures or is_overdue) and self._drift_check.check is not None

    def conclude(self) -> Result:
        point = self._point
        window = self._load.window
        states = list(self._states)
        started = self._result.started
        pools = self._context.plan.pools_under([point])
        foreign = self._conditions.measure_foreign_load(
            started + point.ramp_s, self._ended, self._result.flows, self._established.lag_s
        )
        all_checks = list(self._client_checks)
        if self._drift_check.check:
            all_checks.append(self._drift_check.check)
        all_checks += checks.check_links(window.flapped, checks.list_unwatched_hosts(window))
        all_checks.append(cluster_checks.check_osds(states, started, self._ended))
        all_checks += cluster_checks.check_placement_groups(
            states, pools, started, self._ended, self._compute_remaining_lag_s()
        )
        for pool in dict.fromkeys(load.pool for load in point.loads):
            all_checks += self._check_counters(states, pool)
        all_checks += self._conditions.check_foreign_load(foreign)
        verdict = checks.reach_verdict(all_checks, [*self._established.notes, *self._drift_check.notes])
        result = replace(
            self._result,
            valid=verdict.valid,
            problems=verdict.problems,
            notes=verdict.notes,
            checks=verdict.checks,
            pending=False,
            foreign_load=foreign,
            use=window.means(),
        )
        self._batch.early_stops.learn(result)
        return result

    def _reported_at(self) -> float:
        return self._conditions.counter_flush.reported_at(self._load.collected)

    def _compute_remaining_lag_s(self) -> float:
        """Return how long after the load's end Ceph's figures show all of it."""
        return min(self._established.lag_s, self._reported_at() - self._ended)

    def _check_counters(self, states: cluster_checks.States, pool: str) -> list[Check]:
        """Compare a pool's counters with the loads on it.

        If the loads show there in different ways, their sum is only a lower bound.
        """
        budget = self._established.data.budget
        loads = self._point.loads
        ways = {load: drivers.get_driver(load.tool).in_counters(load, budget) for load in loads if load.pool == pool}
        distinct_ways = set(ways.values())
        how = distinct_ways.pop() if len(distinct_ways) == 1 else "at least"
        moved = {"read": 0, "write": 0}
        block_sizes: list[int] = []
        for load, clients in zip(loads, self._clients_by_load, strict=True):
            if ways.get(load) in (how, "exactly"):
                block_sizes += drivers.get_driver(load.tool).block_sizes(load)
                moved["read"] += sum(client.read.size for client in clients if client.read)
                moved["write"] += sum(client.write.size for client in clients if client.write)
        if how == "not at all" or not block_sizes:
            return []
        lag_s = self._established.lag_s
        return cluster_checks.check_counters(states, pool, moved, self._find_span(), lag_s, min(block_sizes), how)

    def _find_span(self) -> Span:
        """Bound the time of the measured I/O. A tool takes a moment to start and to end, and only the sum is known."""
        shortest_s = min(client.seconds for clients in self._clients_by_load for client in clients)
        earliest = self._load.started + self._point.ramp_s
        latest = self._ended
        return Span((earliest, latest), (latest - shortest_s, earliest + shortest_s), self._reported_at())
