"""Starts load on many hosts at one moment, follows it, and collects what the tools printed."""

from __future__ import annotations

import contextlib
import logging
import math
import signal
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cephra import drivers, signing
from cephra.drivers.data import FILL_S
from cephra.drivers.task import BESIDE, Requests
from cephra.errors import CephraError
from cephra.master.bus import MasterGone
from cephra.master.fleet import UNPROVEN, Answers
from cephra.model.point import Point
from cephra.node.bench.load import unpack
from cephra.results import figures
from cephra.results.samples import Row
from cephra.results.types import Result
from cephra.results.validation import checked
from cephra.run.measure import checks, start_delay
from cephra.run.measure.checks import Check, short_of
from cephra.run.sampling.gathering import Gathering
from cephra.run.sampling.window import Window
from cephra.run.session import Session
from cephra.tools import fio
from cephra.tools.command import describe, last_lines
from cephra.tools.results import Client, Flows, NoResult, add_rates, both_ways, with_tails

log = logging.getLogger(__name__)

__all__ = ["FILL_S", "GRACE_S", "LEAD_S", "Load", "Output", "Requests", "Second", "run", "short_of"]

LEAD_S = start_delay.FIRST_S
GRACE_S = 120
ORDERS = 6
PRINT_JSON = ("fio", "iperf3", "cephra-load")
NOTICE_S = 2
"""From the decision to finish until the end, so that all hosts end together."""


class Live(Flows, total=False):
    """One second of a load on one host, as the host sends it."""

    second: int
    measured_s: float


class Second(NamedTuple):
    """One second of a load, over all hosts."""

    at: float
    measured_s: float
    """For how long every client has been past its ramp."""
    rates: Flows
    """By direction, with fio's coarse histogram. Empty if no I/O was completed."""


Enough = Callable[[Second], bool]


@dataclass(frozen=True)
class Output:
    """One process on one host."""

    host: str
    name: str
    argv: list[str]
    started: float
    ended: float
    text: str
    messages: str
    fault: str | None
    stalled_s: float = 0
    finished: bool = False
    """Told to end before its time, with a result."""

    def files(self) -> dict[str, str]:
        stem, suffix = f"{self.host}.{self.name}", "json" if self.argv[0] in PRINT_JSON else "txt"
        return {f"{stem}.{suffix}": self.text, **({f"{stem}.log": self.messages} if self.messages else {})}


@dataclass(frozen=True)
class Load:
    outputs: list[Output]
    missing: list[str]
    """Why the conductor stopped it, and the hosts that returned nothing, each with the reason."""
    window: Window = field(default_factory=lambda: Window(0, 0, 0))
    clock_offsets: Mapping[str, float] = field(default_factory=dict)
    corrections: Mapping[str, float] = field(default_factory=dict)
    """What was taken off the times that each host gave."""
    meanwhile: Callable[[], None] = lambda: None
    """Is called between outputs: those of a thousand clients take a second to parse, and samples keep coming."""

    @property
    def problems(self) -> list[str]:
        return self.missing + [f"{output.host}: {output.fault}" for output in self.outputs if output.fault]

    @property
    def finished(self) -> bool:
        return any(output.finished for output in self.outputs)

    def only(self, *wanted: tuple[str, str]) -> Load:
        """The part of some processes, each named by its host and its name."""
        outputs = [output for output in self.outputs if (output.host, output.name) in wanted]
        return replace(self, outputs=outputs, missing=self.missing if len(outputs) < len(wanted) else [])

    def clients(self, parse: Callable[[str], list[Client]]) -> tuple[list[Client], list[str]]:
        """The clients that finished, and everything that is wrong."""
        clients, problems = [], self.problems
        for output in (output for output in self.outputs if not output.fault):
            self.meanwhile()
            shift = self.corrections.get(output.host, 0)
            try:
                own = parse(output.text)
                clients += [replace(c, started=c.started and c.started - shift, host=output.host) for c in own]
            except NoResult as error:
                problems.append(f"{output.host}: {error}")
        return clients, problems

    def of(self, point: Point) -> tuple[list[Client], list[str]]:
        """The clients of a Ceph point, as its tool's driver reads them, and everything that is wrong."""
        return self.clients(lambda text: drivers.named(point.tool).parse(text, point, self.finished))

    def apart(self, point: Point) -> list[Load]:
        """The part of each of its `loads`."""
        owners = ["", *(other.workload for other in point.beside)]
        parts = [[each for each in self.outputs if each.name.rpartition(BESIDE)[0] == owner] for owner in owners]
        return [replace(self, outputs=outputs) for outputs in parts]

    def timed_checks(self, clients: Sequence[Client], problems: list[str], count: int, runtime_s: float) -> list[Check]:
        """For clients that were each to run for `runtime_s`."""
        found = checks.of_faults("tools", problems, "every tool ended well")
        if not problems and (errors := checks.errors_of(clients)):
            said = ", ".join(f"{count:,} x {status}" for status, count in errors.items())
            found.append(Check("errors", False, f"requests failed: {said}"))
        if not problems:
            problems = short_of(clients, count, runtime_s)
            found += checks.of_faults("clients", problems, f"all {count} clients ran for the whole window")
        if problems:
            return found
        skew_s, latency_s = (
            max(_range([o.started for o in self.outputs]), io_skew(clients) or 0),
            checks.latency(clients),
        )
        stalls = {f"{output.host}: {output.name}": output.stalled_s for output in self.outputs}
        found += [checks.together(skew_s, runtime_s, latency_s), *checks.flowing(stalls, latency_s)]
        if self.finished and runtime_s:
            spans = [client.seconds for client in clients]
            found.append(checks.ended_together(_range(spans), min(spans), skew_s + latency_s))
        return found

    def as_result(self, problems: list[str]) -> Result:
        """The keys that every result has."""
        starts = [output.started for output in self.outputs] or [self.window.begun or time.time()]
        return {
            "valid": not problems,
            "problems": problems,
            "started": min(starts),
            "ended": max((output.ended for output in self.outputs), default=time.time()),
            "start_skew_s": _range(starts),
            "clock_offsets_s": {o.host: self.clock_offsets.get(o.host) for o in self.outputs},
            "samples": self.window.file,
            **({"evidence": self.window.evidence_file} if self.window.label else {}),
            "commands": [{"host": output.host, "argv": output.argv} for output in self.outputs],
        }

    def files(self) -> dict[str, str]:
        return {name: text for output in self.outputs for name, text in output.files().items()}


def _range(times: Sequence[float]) -> float:
    return max(times) - min(times)


def io_skew(clients: Sequence[Client]) -> float | None:
    """How far apart the clients began to measure, where the tool tells."""
    starts = [client.started for client in clients if client.started]
    return _range(starts) if starts else None


def run(
    session: Session,
    label: str,
    requests: Requests,
    seconds: float,
    ramp_s: float = 0,
    reason_to_stop: Callable[[float], str | None] = lambda start: None,
    paper: Mapping[str, float] | None = None,
    enough: Enough = lambda second: False,
    evidence_s: float = 0,
    may_batch: bool = False,
) -> Load:
    """`seconds` is how long the load should take, ramp included; tools that take much longer are killed.

    `reason_to_stop` is given the start, and ends the load early by saying why it can no longer be valid.
    `paper` goes with the live figures. `enough` is given each second, and ends the load early with its results.
    Evidence is gathered of the first `evidence_s` after the ramp. With `may_batch`, their figures may come late.
    """
    session.progress.doing(label)
    for _ in range(ORDERS):
        order = _Order(session, label, requests, reason_to_stop, paper or {}, enough)
        load = order.carry_out(ramp_s, seconds, evidence_s, may_batch)
        if not order.late:
            break
    return load


class _Order:
    def __init__(
        self,
        session: Session,
        label: str,
        requests: Requests,
        reason_to_stop: Callable[[float], str | None],
        paper: Mapping[str, float],
        enough: Enough,
    ) -> None:
        assert session.telemetry
        self.late = False
        self._session, self._label, self._requests = session, label, requests
        self._reason_to_stop = reason_to_stop
        self._telemetry, self._token = session.telemetry, uuid.uuid4().hex
        self._kind = next(iter(requests.values()))[0]["kind"].partition("-")[0]
        self._running, self._stopped = set(requests), False
        self._seconds: dict[int, dict[str, Live]] = {}
        self._start, self._paper = 0.0, paper
        self._enough, self._finishing = enough, False
        self._moved_at, self._patience_s = 0, math.inf
        self._why_stopped: str | None = None
        self._gathering: Gathering | None = None

    def carry_out(self, ramp_s: float, seconds: float, evidence_s: float, may_batch: bool) -> Load:
        session, telemetry, hosts = self._session, self._telemetry, list(self._requests)
        published, shifts = time.time(), telemetry.clocks.corrections()
        self._start = published + session.lead.seconds(self._kind)
        if seconds == FILL_S:  # it has no time of its own, so it lasts for as long as it writes
            self._patience_s = max(session.plan.settings.run.patience, GRACE_S)
        window = telemetry.open(self._start, ramp_s, 0 if seconds == FILL_S else seconds - ramp_s)
        arguments = {
            "requests": self._requests,
            "start_at": self._start,
            "seconds": seconds + GRACE_S,
            "token": self._token,
            "lease_s": telemetry.lease_s,
            "clock_offsets": shifts,
        }
        if evidence_s:
            self._gathering = Gathering(session.fleet, telemetry, window, self._label, evidence_s, may_batch)
            self._gathering.announce(but_to=hosts)
            arguments |= {"ends": self._gathering.ends, "batch_s": self._gathering.batch_s}
        try:
            answers = session.fleet.try_call(
                hosts, "cephra_load.run", arguments, seconds + 2 * GRACE_S, self._hear, self._returned, self._tag
            )
        except MasterGone as error:
            return Load([], [str(error)], window)
        finally:
            self._stop()
            self._end_gathering()
            window.last = min(window.last, time.time())
        reports = [(host, shifts.get(host, 0), each) for host in hosts for each in answers.returned.get(host, [])]
        if reports:
            session.lead.learn(self._kind, max(each["ready"] - shift for _, shift, each in reports) - published)
        self.late = any(each.get("late") for _, _, each in reports)
        outputs = [_output(host, each, shift) for host, shift, each in reports]
        missing = [*filter(None, [self._why_stopped]), *answers.problems()]
        return Load(outputs, missing, window, telemetry.clocks.offsets(), shifts, session.fleet.catch_up)

    @property
    def _tag(self) -> str:
        return f"cephra/sample/{self._token}"

    def _end_gathering(self) -> None:
        if self._gathering:
            self._gathering.end_now()

    def _stop(self) -> None:
        if self._running and not self._stopped:
            self._stopped = True
            with contextlib.suppress(CephraError):
                self._session.fleet.publish(sorted(self._running), "cephra_load.stop", token=self._token)

    def _hear(self, tag: str, host: str, data: Mapping[str, object]) -> None:
        if self._is_from(host, data):
            for rates in (*checked(data.get("earlier", []), list[Live], host), checked(data, Live, host)):
                self._take(host, rates)

    def _take(self, host: str, rates: Live) -> None:
        second = rates["second"]
        hosts = self._seconds.setdefault(second, {})
        hosts[host] = rates
        # A total that lacked a host would read as a drop.
        if hosts.keys() >= self._running:
            self._seconds = {later: found for later, found in self._seconds.items() if later > second}
            added = add_rates(list(hosts.values()))
            if total := with_tails(added):
                self._session.progress.figures(figures.line(total))
                paper: Row = {"paper": self._paper}
                self._telemetry.live(self._session.step.stage, self._label, {**total, **paper}, self._start + second)
            self._moved_at = second if both_ways(added).get("iops") else self._moved_at
            if second - self._moved_at > self._patience_s:
                self._why_stopped = f"{self._label}: no I/O for {self._patience_s:.0f} s (cephra.run.patience)"
            self._why_stopped = self._why_stopped or self._reason_to_stop(self._start)
            if self._why_stopped:
                self._stop()
            elif self._enough(Second(self._start + second, min(h.get("measured_s", 0) for h in hosts.values()), added)):
                self._finish()

    def _finish(self) -> None:
        if self._running and not self._finishing:
            self._finishing = True
            after_s = math.ceil(time.time() - self._start) + NOTICE_S
            self._session.fleet.publish(sorted(self._running), "cephra_load.finish", token=self._token, after_s=after_s)
            self._end_gathering()

    def _is_from(self, host: str, data: object) -> bool:
        return signing.is_signed(self._telemetry.keys[host], self._token, data)

    def _returned(self, host: str, answers: Answers) -> None:
        reports = answers.returned.get(host)
        if host in answers.returned and not (
            isinstance(reports, list) and reports and all(self._is_from(host, each) for each in reports)
        ):
            del answers.returned[host]
            answers.silent[host] = UNPROVEN
        if host not in answers.silent:
            self._running.discard(host)
        reports = answers.returned.get(host)
        if reports is None or any(_status(report) or report["cut_short"] for report in reports):
            self._stop()


def _status(report: Mapping[str, Any]) -> int:
    """Zero for a tool that ended on the signal that it was sent."""
    expected = fio.SIGNALLED if report["argv"][0] == "fio" else -signal.SIGTERM
    return 0 if report.get("finished") and report["status"] == expected else int(report["status"])


def _output(host: str, report: Mapping[str, Any], shift: float) -> Output:
    text, tool, fault = unpack(report["output"]), report["argv"][0], None
    if report["cut_short"]:
        fault = f"{tool} {report['cut_short']}"
    elif _status(report) < 0:
        fault = f"{tool} was killed by signal {-report['status']}"
    elif _status(report):
        said = last_lines(report["messages"]) or "\n".join(line for line in text.splitlines() if "error" in line)
        fault = f"{tool} exited with {report['status']}: {last_lines(said).strip()}"
    started, ended = report["started"] - shift, report["ended"] - shift
    log.debug("%s: `%s` took %.2f s", host, describe(report["argv"]), ended - started)
    ending = report["messages"], fault, report["stalled_s"], report.get("finished", False)
    return Output(host, report["name"], report["argv"], started, ended, text, *ending)
