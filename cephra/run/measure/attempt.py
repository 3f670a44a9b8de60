"""One attempt at one iteration of a Ceph point. It is stored at once, and is valid only when Ceph's figures are in."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from cephra import drivers
from cephra.drivers.data import DataBudget
from cephra.drivers.driver import Counts
from cephra.errors import CephraError
from cephra.metrics import series
from cephra.model.point import Point
from cephra.results.types import Result, as_test
from cephra.results.validation import checked
from cephra.run.measure import checks, demands, load, outcome
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import Watch
from cephra.run.sampling.gathering import client_rates
from cephra.run.session import Session
from cephra.tools.results import DIRECTIONS, Client, by_direction, combine, too_short_for

OVERDUE_S = 10
UNJUDGED = "the run was cut off before Ceph's figures for it were in"


class Attempt:
    def __init__(
        self,
        session: Session,
        conditions: Conditions,
        point: Point,
        iteration: int,
        number: int,
        labels: Mapping[str, object] = {},
        watch: Watch | None = None,
    ) -> None:
        assert session.telemetry
        self.point, self.iteration = point, iteration
        self._session, self._states = session, session.telemetry.cluster
        self._conditions, self._guard = conditions, conditions.guard(point)
        requests, before = conditions.establish(point)
        self._notes, self._lag_s = before["notes"], conditions.lag_s
        self.reported_at = math.inf
        """From when on the manager is known to have all that the OSDs counted of it."""
        counted = conditions.data.read_server_counters(point)
        measured = load.run(
            session,
            point.name,
            requests,
            point.seconds,
            point.ramp_s,
            self._reason_to_stop,
            series.paper(as_test(point), session.plan.published),
            watch.enough if watch else lambda second: False,
            point.runtime_s,
            may_batch=not watch,
        )
        self._window = measured.window
        parts = measured.apart(point)
        parsed = [part.of(each) for part, each in zip(parts, point.loads, strict=True)]
        self._clients = [own for own, _ in parsed]
        clients, everyone = self._clients[0], [client for own in self._clients for client in own]
        problems = list(dict.fromkeys(problem for _, own in parsed for problem in own))
        session.telemetry.keep_evidence(self._window, session.survey.admin, {"clients": client_rates(clients)})

        early = None if problems else _early_end(point, parts[0], clients, conditions.data.room)
        least_s = point.until_steady.min_runtime_s if point.until_steady and measured.finished else point.runtime_s
        jobs = sum(each.jobs for each in point.loads)
        self._checks = measured.timed_checks(everyone, problems, jobs, 0 if early else least_s)
        flows = outcome.of(point, clients, max(client.seconds for client in clients) if early else None)
        ios = sum(flow["ios"] for flow in by_direction(flows).values())
        if all(check.passed for check in self._checks):
            self._checks += self._of_each_load(early, counted)
            self._sameness = conditions.sameness.check_soon()
            self._span = _span(point, measured, everyone)
        self.result: Result = {
            "kind": "ceph",
            **as_test(point),
            **checked(dict(labels), Result, f"A label of {point.name}"),
            "iteration": iteration,
            "attempt": number,
            **before,
            **measured.as_result([]),
            "io_skew_s": load.io_skew(clients),
            **flows,
            "measured_s": min((client.seconds for client in clients), default=None),
            "too_short_for": too_short_for(flows),
            "steady": watch.as_result(measured.finished, ios) if watch else None,
            **demands.of_limit(point, flows),
        }
        if point.beside:
            others = zip(point.beside, self._clients[1:], strict=True)
            self.result["beside"] = [outcome.beside(other, own) for other, own in others]
        self.result |= self._first_verdict()
        if not self.result["valid"]:
            (self.result,) = session.keep((self.result, measured.files()))
        else:
            assert session.recorder
            unjudged: Result = {**self.result, "valid": False, "problems": [UNJUDGED], "pending": True}
            stored = session.recorder.add(unjudged, measured.files())
            self.result |= {"id": stored["id"], "raw": stored["raw"]}
        if not self.result["valid"]:
            self._guard.raise_if_stopped()

    def is_due(self) -> bool:
        due = self.result["ended"] + self._wait_s
        is_counted = (self._states and self._states[-1]["time"] >= due) or time.time() > due + OVERDUE_S
        return bool(is_counted and self._sameness.check)

    @property
    def _wait_s(self) -> float:
        return min(self._lag_s, self.reported_at - self.result["ended"])

    def conclude(self) -> None:
        assert self._session.recorder and self._session.reporter
        self.result = self._session.recorder.amend({**self.result, **self._verdict()})
        self._session.reporter.results([self.result])

    def _of_each_load(self, early: str | None, before: Mapping[str, Counts]) -> Iterator[checks.Check]:
        try:
            after = self._conditions.data.read_server_counters(self.point)
        except CephraError as error:
            yield checks.Check("daemons", False, f"their counters could not be read after the point: {error}")
            return
        for each, clients in zip(self.point.loads, self._clients, strict=True):
            driver, rate = drivers.named(each.tool), demands.of_rate(each, combine(clients))
            noted = (early or demands.note(each, rate)) if each is self.point else None
            planned = demands.note(each, rate) or driver.why_queues_not_full(each)
            in_flight = checks.in_flight(clients, each.queue_depth, noted or planned)
            yield replace(in_flight, passed=True) if in_flight.passed is None and not noted else in_flight
            yield from checks.spare_cpu(clients)
            yield from demands.of_latency(each, clients)
            for verdict in driver.check_clients(each, clients, self._conditions.data.room):
                yield checks.Check(*verdict)
            if each.workload in before:
                verdicts = driver.cross_check(each, clients, before[each.workload], after[each.workload])
                yield from (checks.Check(*verdict) for verdict in verdicts)

    def _against_counters(self, states: checks.States) -> Iterator[checks.Check]:
        room, loads = self._conditions.data.room, list(zip(self.point.loads, self._clients, strict=True))
        for pool in dict.fromkeys(each.pool for each, _ in loads):
            ways = {each: drivers.named(each.tool).in_counters(each, room) for each, _ in loads if each.pool == pool}
            how = next(iter(ways.values())) if len(set(ways.values())) == 1 else "at least"
            counted = [pair for pair in loads if ways.get(pair[0]) in (how, "exactly")]
            if how != "not at all" and counted:
                flows = [(way, getattr(client, way)) for _, own in counted for client in own for way in DIRECTIONS]
                moved = {way: sum(flow.size for own, flow in flows if flow and own == way) for way in DIRECTIONS}
                smallest = min(
                    int(size) for each, _ in counted for size in each.options.get("sizes", [each.block_size])
                )
                span = replace(self._span, reported_at=self.reported_at)
                yield from checks.counters(states, pool, moved, span, self._lag_s, smallest, how)

    def _reason_to_stop(self, start: float) -> str | None:
        return self._guard.reason_to_stop(start) or checks.disturbance(list(self._states)[-3:], start, time.time())

    def _first_verdict(self) -> Result:
        """Only by the faults that show already."""
        fault = checks.disturbance(list(self._states), self.result["started"], self.result["ended"])
        found = [*([checks.Check("osds", False, fault)] if fault else []), *self._checks]
        found += checks.links(self._window.flapped) if self._window.flapped else ()
        return {**checks.verdict(found, self._notes), "use": self._window.means()}

    def _verdict(self) -> Result:
        point, states = self.point, list(self._states)
        started, ended = self.result["started"], self.result["ended"]
        pools = self._session.plan.pools_under([point])
        foreign, alone = self._conditions.foreign_load(started + point.ramp_s, ended, self.result)
        found = [
            *self._checks,
            *filter(None, [self._sameness.check]),
            *checks.links(self._window.flapped, checks.unwatched(self._window)),
            checks.osds(states, started, ended),
            *checks.placement(states, pools, started, ended, self._wait_s),
            *self._against_counters(states),
            *alone,
        ]
        notes = list(dict.fromkeys([*self._notes, *self._sameness.notes]))
        return {**foreign, **checks.verdict(found, notes), "use": self._window.means()}


def _span(point: Point, measured: load.Load, clients: list[Client]) -> checks.Span:
    """A tool takes a moment to start and to end, and only the sum of the two is known."""
    starts, ends = zip(*((output.started, output.ended) for output in measured.outputs), strict=True)
    shortest, earliest = min(client.seconds for client in clients), min(starts) + point.ramp_s
    return checks.Span((earliest, max(ends)), (max(ends) - shortest, earliest + shortest))


def _early_end(point: Point, measured: load.Load, clients: list[Client], room: DataBudget) -> str | None:
    """Why the tool ended by itself before its time, where that is planned for."""
    if measured.finished:
        clients = measured.only(*((o.host, o.name) for o in measured.outputs if not o.finished)).of(point)[0]
    short = [client for client in clients if client.seconds < point.runtime_s]
    return drivers.named(point.tool).early_end(point, short, room) if short else None
