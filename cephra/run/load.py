"""Starts load on many hosts at one moment, follows it, and collects what the tools printed."""

from __future__ import annotations

import contextlib
import math
import signal
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from cephra.errors import CephraError
from cephra.node.load import LATE, unpack
from cephra.run import checks, figures, lead
from cephra.run.bus import MasterGone
from cephra.run.checks import Check, short_of
from cephra.run.fleet import Answers
from cephra.run.session import Session
from cephra.run.window import Window
from cephra.tools import fio, signing
from cephra.tools.command import last_lines
from cephra.tools.results import Client, NoResult, add_rates, with_tails

__all__ = ["FILL_S", "GRACE_S", "LEAD_S", "Load", "Output", "Requests", "Second", "run", "short_of"]

LEAD_S = lead.FIRST_S
GRACE_S = 120
FILL_S = 48 * 3600
ORDERS = 6
NOTICE_S = 2
"""From the decision to finish until the end, so that all hosts end together."""

Requests = Mapping[str, Sequence[Mapping[str, Any]]]
"""What each host is to run; see `cephra.node.tasks`."""


class Second(NamedTuple):
    """One second of a load, over all hosts."""

    at: float
    measured_s: float
    """For how long every client has been past its ramp."""
    rates: Mapping[str, Any]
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
        stem, suffix = f"{self.host}.{self.name}", "txt" if self.argv[0] == "rados" else "json"
        return {f"{stem}.{suffix}": self.text, **({f"{stem}.log": self.messages} if self.messages else {})}


@dataclass(frozen=True)
class Load:
    outputs: list[Output]
    missing: list[str]
    """The hosts that returned nothing, each with the reason."""
    window: Window = field(default_factory=lambda: Window(0, 0, 0))
    clock_offsets: Mapping[str, float] = field(default_factory=dict)
    corrections: Mapping[str, float] = field(default_factory=dict)
    """What was taken off the times that each host gave."""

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
            shift = self.corrections.get(output.host, 0)
            try:
                clients += [replace(each, started=each.started and each.started - shift) for each in parse(output.text)]
            except NoResult as error:
                problems.append(f"{output.host}: {error}")
        return clients, problems

    def timed_checks(self, clients: Sequence[Client], problems: list[str], count: int, runtime_s: float) -> list[Check]:
        """For clients that were each to run for `runtime_s`."""
        found = checks.of_faults("tools", problems, "every tool ended well")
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

    def as_result(self, problems: list[str]) -> dict[str, Any]:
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
    doomed: Callable[[float], str | None] = lambda start: None,
    paper: Mapping[str, float] | None = None,
    enough: Enough = lambda second: False,
) -> Load:
    """`seconds` is how long the load should take, ramp included; tools that take much longer are killed.

    `doomed` is given the start, and ends the load early by saying why it can no longer be valid.
    `paper` goes with the live figures. `enough` is given each second, and ends the load early with its results.
    """
    session.progress.doing(label)
    for _ in range(ORDERS):
        order = _Order(session, label, requests, doomed, paper or {}, enough)
        load = order.carry_out(ramp_s, seconds)
        if not order.late:
            break
    return load


class _Order:
    def __init__(
        self,
        session: Session,
        label: str,
        requests: Requests,
        doomed: Callable[[float], str | None],
        paper: Mapping[str, float],
        enough: Enough,
    ) -> None:
        assert session.telemetry
        self.late = False
        self._session, self._label, self._requests, self._doomed = session, label, requests, doomed
        self._telemetry, self._token = session.telemetry, uuid.uuid4().hex
        self._kind = next(iter(requests.values()))[0]["kind"].partition("-")[0]
        self._running, self._stopped = set(requests), False
        self._seconds: dict[int, dict[str, Mapping[str, Any]]] = {}
        self._start, self._paper = 0.0, paper
        self._enough, self._finishing = enough, False

    def carry_out(self, ramp_s: float, seconds: float) -> Load:
        session, telemetry, hosts = self._session, self._telemetry, list(self._requests)
        published, shifts = time.time(), telemetry.clocks.corrections()
        self._start = published + session.lead.seconds(self._kind)
        window = telemetry.open(self._start, ramp_s, 0 if seconds == FILL_S else seconds - ramp_s)
        arguments = {
            "requests": self._requests,
            "start_at": self._start,
            "seconds": seconds + GRACE_S,
            "token": self._token,
            "lease_s": telemetry.lease_s,
            "clock_offsets": shifts,
        }
        try:
            answers = session.fleet.ask(
                hosts, "cephra_load.run", arguments, seconds + 2 * GRACE_S, self._hear, self._returned, self._tag
            )
        except MasterGone as error:
            return Load([], [str(error)], window)
        finally:
            self._stop()
            window.last = min(window.last, time.time())
        reports = [(host, shifts.get(host, 0), each) for host in hosts for each in answers.returned.get(host, [])]
        if reports:
            session.lead.learn(self._kind, max(each["ready"] - shift for _, shift, each in reports) - published)
        self.late = any(each["cut_short"] == LATE for _, _, each in reports)
        outputs = [_output(host, each, shift) for host, shift, each in reports]
        return Load(outputs, answers.problems(), window, telemetry.clocks.offsets(), shifts)

    @property
    def _tag(self) -> str:
        return f"cephra/sample/{self._token}"

    def _stop(self) -> None:
        if self._running and not self._stopped:
            self._stopped = True
            with contextlib.suppress(CephraError):
                self._session.fleet.tell(sorted(self._running), "cephra_load.stop", token=self._token)

    def _hear(self, tag: str, host: str, rates: Mapping[str, Any]) -> None:
        if not self._is_from(host, rates):
            return
        second = rates["second"]
        hosts = self._seconds.setdefault(second, {})
        hosts[host] = rates
        # A total that lacked a host would read as a drop.
        if hosts.keys() >= self._running:
            self._seconds = {later: found for later, found in self._seconds.items() if later > second}
            added = add_rates(list(hosts.values()))
            if total := with_tails(added):
                self._session.progress.figures(figures.line(total))
                self._telemetry.live(
                    self._session.step.stage, self._label, {**total, "paper": self._paper}, self._start + second
                )
            if self._doomed(self._start):
                self._stop()
            elif self._enough(Second(self._start + second, min(h.get("measured_s", 0) for h in hosts.values()), added)):
                self._finish()

    def _finish(self) -> None:
        if self._running and not self._finishing:
            self._finishing = True
            after_s = math.ceil(time.time() - self._start) + NOTICE_S
            self._session.fleet.tell(sorted(self._running), "cephra_load.finish", token=self._token, after_s=after_s)

    def _is_from(self, host: str, data: Any) -> bool:
        return signing.is_signed(self._telemetry.keys[host], self._token, data)

    def _returned(self, host: str, answers: Answers) -> None:
        reports = answers.returned.get(host)
        if host in answers.returned and not (
            isinstance(reports, list) and reports and all(self._is_from(host, each) for each in reports)
        ):
            del answers.returned[host]
            answers.silent[host] = "an answer in its name lacks its signature"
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
    ending = report["messages"], fault, report["stalled_s"], report.get("finished", False)
    return Output(host, report["name"], report["argv"], started, ended, text, *ending)
