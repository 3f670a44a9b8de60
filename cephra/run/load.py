"""Starts load on many hosts at one moment, follows it, and collects what the tools printed."""

from __future__ import annotations

import contextlib
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cephra.errors import CephraError
from cephra.node.load import unpack
from cephra.run import figures
from cephra.run.fleet import Answers
from cephra.run.session import Session
from cephra.tools.command import last_lines
from cephra.tools.results import Client, NoResult, add_rates

LEAD_S = 1.2
"""From publishing the job to starting it. A publish can take 0.9 s to arrive."""
GRACE_S = 120
FILL_S = 48 * 3600

Requests = Mapping[str, Sequence[Mapping[str, Any]]]
"""What each host is to run; see `cephra.node.tasks`."""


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

    def files(self) -> dict[str, str]:
        stem, suffix = f"{self.host}.{self.name}", "txt" if self.argv[0] == "rados" else "json"
        return {f"{stem}.{suffix}": self.text, **({f"{stem}.log": self.messages} if self.messages else {})}


@dataclass(frozen=True)
class Load:
    outputs: list[Output]
    missing: list[str]
    """The hosts that returned nothing, each with the reason."""

    @property
    def problems(self) -> list[str]:
        return self.missing + [f"{output.host}: {output.fault}" for output in self.outputs if output.fault]

    def only(self, *wanted: tuple[str, str]) -> Load:
        """The part that these processes, by host and name, are of it."""
        missing = [text for text in self.missing if any(text.startswith(f"{host}: ") for host, _ in wanted)]
        return Load([output for output in self.outputs if (output.host, output.name) in wanted], missing)

    def clients(self, parse: Callable[[str], Sequence[Client]]) -> tuple[list[Client], list[str]]:
        """The clients of every process that ended well, and what is wrong with the others."""
        clients: list[Client] = []
        problems = self.problems
        for output in self.outputs:
            try:
                clients += [] if output.fault else parse(output.text)
            except NoResult as error:
                problems.append(f"{output.host}: {error}")
        return clients, problems

    def as_result(self, problems: list[str]) -> dict[str, Any]:
        """The keys that every result has."""
        starts = [output.started for output in self.outputs] or [time.time()]
        return {
            "valid": not problems,
            "problems": problems,
            "started": min(starts),
            "ended": max((output.ended for output in self.outputs), default=starts[0]),
            "start_skew_s": max(starts) - min(starts),
            "commands": [{"host": output.host, "argv": output.argv} for output in self.outputs],
        }

    def files(self) -> dict[str, str]:
        return {name: text for output in self.outputs for name, text in output.files().items()}


def run(session: Session, label: str, requests: Requests, seconds: float) -> Load:
    """`seconds` is how long the load should take; tools that take much longer are killed."""
    token, hosts = uuid.uuid4().hex, list(requests)
    latest: dict[str, Mapping[str, Any]] = {}
    running, fresh = set(hosts), set[str]()
    session.progress.doing(label)

    def stop() -> None:
        if running:
            with contextlib.suppress(CephraError):
                session.fleet.tell(sorted(running), "cephra_load.stop", token=token)

    def listen(tag: str, host: str, rates: Mapping[str, Any]) -> None:
        if tag != f"cephra/sample/{token}":
            return
        latest[host] = rates
        fresh.add(host)
        # One event a second, whatever the number of hosts; and none that lacks a host and reads as a drop.
        if fresh >= running:
            fresh.clear()
            total = add_rates([latest[name] for name in running])
            session.progress.figures(figures.line(total))
            if session.reporter:
                session.reporter.live(session.step.stage, label, total)

    def returned(host: str, answers: Answers) -> None:
        running.discard(host)
        if host in answers.failed or any(report["status"] for report in answers.returned[host]):
            stop()

    limit = seconds + GRACE_S
    arguments = {"requests": requests, "start_at": time.time() + LEAD_S, "seconds": limit, "token": token}
    try:
        answers = session.fleet.ask(hosts, "cephra_load.run", arguments, limit + GRACE_S, listen, returned)
    finally:
        stop()
    outputs = [_output(host, report) for host in hosts for report in answers.returned.get(host, [])]
    return Load(outputs, answers.problems())


def _output(host: str, report: Mapping[str, Any]) -> Output:
    text, tool, fault = unpack(report["output"]), report["argv"][0], None
    if report["cut_short"]:
        fault = f"{tool} {report['cut_short']}"
    elif report["status"] < 0:
        fault = f"{tool} was killed by signal {-report['status']}"
    elif report["status"]:
        said = last_lines(report["messages"]) or "\n".join(line for line in text.splitlines() if "error" in line)
        fault = f"{tool} exited with {report['status']}: {last_lines(said).strip()}"
    return Output(
        host,
        report["name"],
        report["argv"],
        report["started"],
        report["ended"],
        text,
        report["messages"],
        fault,
    )


def short_of(clients: Sequence[Client], expected: int, runtime_s: float) -> list[str]:
    """Faults of timed clients: each must be there, and have done I/O for the whole time."""
    problems = [] if len(clients) == expected else [f"{len(clients)} of {expected} clients reported"]
    return problems + [
        f"client {client.name} did I/O for {client.seconds:.1f} of {runtime_s:g} s"
        for client in clients
        if client.seconds < 0.9 * runtime_s
    ]
