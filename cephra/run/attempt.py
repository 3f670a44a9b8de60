"""One attempt at one iteration of a Ceph point. It is stored at once, and judged again when Ceph's figures are in."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from cephra.metrics import series
from cephra.plan.points import Point
from cephra.run import checks, demands, load
from cephra.run.conditions import Conditions
from cephra.run.session import Session
from cephra.run.shortening import Watch
from cephra.tools import fio, rados
from cephra.tools.results import DIRECTIONS, Client, combine, too_short_for

OVERDUE_S = 10


class Attempt:
    def __init__(
        self,
        session: Session,
        conditions: Conditions,
        point: Point,
        iteration: int,
        number: int,
        labels: Mapping[str, Any] = {},
        watch: Watch | None = None,
    ) -> None:
        assert session.telemetry
        self.point, self.iteration = point, iteration
        self._session, self._states = session, session.telemetry.cluster
        requests, before = conditions.establish(point)
        self._notes, self._lag_s = before["notes"], conditions.lag_s
        measured = load.run(
            session,
            point.name,
            requests,
            point.seconds,
            point.ramp_s,
            self._doomed,
            series.paper(asdict(point), session.plan.published),
            watch.enough if watch else lambda second: False,
        )
        self._window = measured.window
        clients, problems = measured.clients(_parser(point, measured.finished))

        early = None if problems else _early_end(point, measured, clients, conditions.data.write_limit(point))
        least_s = point.until_steady.min_runtime_s if point.until_steady and measured.finished else point.runtime_s
        self._checks = measured.timed_checks(clients, problems, point.clients, 0 if early else least_s)
        flows = combine(clients, max(client.seconds for client in clients) if early else None)
        ios = sum(flow["ios"] for flow in flows.values() if flow)
        rate = demands.of_rate(point, flows)
        self._ran = all(check.passed for check in self._checks)
        if self._ran:
            self._checks.append(checks.in_flight(clients, point.queue_depth, early or demands.note(point, rate)))
            self._span = _span(point, measured, clients)
            self._moved = {way: sum(f.size for c in clients if (f := getattr(c, way))) for way in DIRECTIONS}
        self.result: dict[str, Any] = {
            "kind": "ceph",
            **asdict(point),
            **labels,
            "iteration": iteration,
            "attempt": number,
            **before,
            **measured.as_result([]),
            "io_skew_s": load.io_skew(clients),
            **flows,
            "measured_s": min((client.seconds for client in clients), default=None),
            "too_short_for": too_short_for(flows),
            "steady": watch and watch.as_result(measured.finished, ios),
            **rate,
            **demands.of_limit(point, flows),
        }
        (self.result,) = session.keep(({**self.result, **self._verdict()}, measured.files()))

    def is_due(self) -> bool:
        due = self.result["ended"] + self._lag_s
        return bool((self._states and self._states[-1]["time"] >= due) or time.time() > due + OVERDUE_S)

    def conclude(self) -> None:
        assert self._session.recorder and self._session.reporter
        was_valid = self.result["valid"]
        self.result = self._session.recorder.amend({**self.result, **self._verdict()})
        if self.result["valid"] != was_valid:
            self._session.reporter.results([self.result], again=True)

    def _doomed(self, start: float) -> str | None:
        return checks.disturbance(list(self._states)[-3:], start, time.time())

    def _verdict(self) -> dict[str, Any]:
        point, states = self.point, list(self._states)
        started, ended = self.result["started"], self.result["ended"]
        osds = checks.osds(states, started, ended)
        found = [*self._checks, *checks.links(self._window.flapped)]
        if self._ran:
            pools = {point.pool, self._session.plan.images_in(point.pool)}
            found += [osds, *checks.placement(states, pools, started, ended, self._lag_s)]
            found += checks.counters(states, point.pool, self._moved, self._span, self._lag_s, point.block_size)
        elif osds.passed is False:
            found.insert(0, osds)
        return {**checks.verdict(found, self._notes), "use": self._window.means()}


def _parser(point: Point, finished: bool) -> Callable[[str], list[Client]]:
    if point.tool == "rbd":
        return fio.parse
    return lambda text: [rados.parse_ended(text, asdict(point)) if finished else rados.parse(text)]


def _span(point: Point, measured: load.Load, clients: list[Client]) -> checks.Span:
    """A tool takes a moment to start and to end, and only the sum of the two is known."""
    starts, ends = zip(*((output.started, output.ended) for output in measured.outputs), strict=True)
    shortest, earliest = min(client.seconds for client in clients), min(starts) + point.ramp_s
    return checks.Span((earliest, max(ends)), (max(ends) - shortest, earliest + shortest))


def _early_end(point: Point, measured: load.Load, clients: list[Client], write_limit: int) -> str | None:
    """Why rados bench ended before its time, where that is planned for."""
    if point.tool != "rados":
        return None
    own = [client for client, output in zip(clients, measured.outputs, strict=True) if not output.finished]
    if not (short := [client for client in own if client.seconds < point.runtime_s]):
        return None
    after = f"after {min(client.seconds for client in short):.1f} of {point.runtime_s} s"
    if point.mode == "read":
        return f"ran out of objects {after}"
    if point.mode == "write" and all(client.write and client.write.ios >= write_limit for client in short):
        return f"stopped {after}, before the cluster was too full"
    return None
