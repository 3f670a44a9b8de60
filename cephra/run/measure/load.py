"""Starts a load on many hosts at one moment, follows it, and collects what the tools printed."""

from __future__ import annotations

import contextlib
import logging
import math
import uuid
from collections.abc import Mapping

from cephra import signing
from cephra.errors import CephraError
from cephra.master.bus import MasterGone
from cephra.master.fleet import UNPROVEN, Answers
from cephra.model.figures import Flows
from cephra.node.bench import tasks
from cephra.node.functions import cephra_load
from cephra.node.functions.cephra_load import SignedReport
from cephra.results.samples import Row
from cephra.results.validation import require_type
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import NOTICE_S, Order, Second
from cephra.run.measure.output import Load, Output, has_ended_well, read_report
from cephra.run.sampling.gathering import Gathering
from cephra.stats import figures
from cephra.tools.command import describe
from cephra.tools.results import add_both_ways, add_rates, with_tails

log = logging.getLogger(__name__)

GRACE_S = 120
"""A host kills the tools that run for this much longer than ordered. The conductor waits as long again."""
MOST_ORDERS = 6
"""An order that reaches a host after its start is given again, up to this many times in all."""


class HostSecond(Flows, total=False):
    """One second of a load on one host, as the host sends it."""

    second: int
    measured_s: float


def run(observation: Observation, order: Order) -> Load:
    """Carry out an order, and return what its tools printed."""
    context = observation.context
    context.progress.doing(order.label)
    with contextlib.ExitStack() as serving:
        for hook in order.hooks:
            serving.enter_context(context.fleet.serving(hook))
        for _ in range(MOST_ORDERS):
            start = context.clock.time() + context.start_delay.seconds(_classify_order(order))
            load = _RunningLoad(observation, order, start).carry_out()
            if not any(output.late for output in load.outputs):
                break
    return load


def _classify_order(order: Order) -> str:
    """Name the group of orders that take about as long to get ready. Both ends of iperf3 are in one."""
    first_request = next(iter(order.requests.values()))[0]
    return str(first_request["kind"]).partition("-")[0]


class _RunningLoad:
    """One order, from its publication until the last host has answered."""

    def __init__(self, observation: Observation, order: Order, start: float) -> None:
        self._context = observation.context
        self._telemetry = observation.telemetry
        self._order = order
        self._start = start
        self._token = uuid.uuid4().hex
        self._programs = {
            (host, request["name"]): tasks.find_program(request)
            for host, requests in order.requests.items()
            for request in requests
        }
        self._running_hosts = set(order.requests)
        self._incomplete_seconds: dict[int, dict[str, HostSecond]] = {}
        self._last_second_with_io = 0
        self._gathering: Gathering | None = None
        self._why_stopped: str | None = None
        self._was_told_to_stop = False
        self._was_told_to_finish = False

    def carry_out(self) -> Load:
        """Publish the order, and wait until its tools have ended. However this ends, they are told to stop."""
        context = self._context
        telemetry = self._telemetry
        order = self._order
        hosts = list(order.requests)
        seconds = order.ramp_s + order.runtime_s
        published = context.clock.time()
        corrections = telemetry.clocks.corrections()
        window = telemetry.open(self._start, order.ramp_s, 0 if order.is_fill else order.runtime_s)
        if order.evidence_s:
            self._gathering = Gathering(
                context.fleet, telemetry, window, order.label, order.evidence_s, order.may_batch
            )
            self._gathering.announce(but_to=hosts)
        call = cephra_load.run(
            order.requests,
            start_at=self._start,
            seconds=seconds + GRACE_S,
            token=self._token,
            lease_s=telemetry.lease_s,
            clock_offsets=corrections,
            ends=self._gathering.ends if self._gathering else None,
            batch_s=self._gathering.batch_s if self._gathering else 1,
        )
        heartbeat = f"cephra/sample/{self._token}"
        try:
            answers = context.fleet.try_call(
                hosts, call, seconds + 2 * GRACE_S, self._hear_sample, self._take_return, heartbeat
            )
        except MasterGone as error:
            return Load(outputs=[], missing=[str(error)], window=window, collected=context.clock.time())
        finally:
            self._stop()
            self._end_gathering()
            window.last = min(window.last, context.clock.time())
        outputs = self._read_reports(answers, corrections)
        if outputs:
            context.start_delay.learn(_classify_order(order), max(output.ready for output in outputs) - published)
        missing = answers.problems()
        if self._why_stopped:
            missing.insert(0, self._why_stopped)
        return Load(
            outputs=outputs,
            missing=missing,
            window=window,
            collected=context.clock.time(),
            clock_offsets=telemetry.clocks.offsets(),
            corrections=corrections,
            between_outputs=context.fleet.catch_up,
        )

    def _read_reports(self, answers: Answers[list[SignedReport]], corrections: Mapping[str, float]) -> list[Output]:
        outputs = []
        for host in self._order.requests:
            for report in answers.returned.get(host, []):
                output = read_report(host, report, self._programs[host, report["name"]], corrections.get(host, 0))
                log.debug("%s: `%s` took %.2f s", host, describe(output.argv), output.ended - output.started)
                outputs.append(output)
        return outputs

    def _hear_sample(self, tag: str, host: str, data: Mapping[str, object]) -> None:
        if not self._is_signed_by(host, data):
            return
        held_back = require_type(data.get("earlier", []), list[HostSecond], host)
        for sample in (*held_back, require_type(data, HostSecond, host)):
            self._take_sample(host, sample)

    def _take_sample(self, host: str, sample: HostSecond) -> None:
        """Pass a second on once every host has sent it. A total that lacked a host would read as a drop."""
        number = sample["second"]
        by_host = self._incomplete_seconds.setdefault(number, {})
        by_host[host] = sample
        if not by_host.keys() >= self._running_hosts:
            return
        self._incomplete_seconds = {later: sent for later, sent in self._incomplete_seconds.items() if later > number}
        measured_s = min(sent.get("measured_s", 0) for sent in by_host.values())
        second = Second(self._start + number, measured_s, add_rates(list(by_host.values())))
        self._show(second)
        if add_both_ways(second.rates).get("iops"):
            self._last_second_with_io = number
        self._why_stopped = self._describe_stuck_fill(number) or self._why_stopped or self._ask_hooks_to_stop()
        if self._why_stopped:
            self._stop()
            return
        # Every hook gets every second, whatever the others answer.
        answers = [hook.is_enough(second) for hook in self._order.hooks]
        if any(answers):
            self._finish()

    def _show(self, second: Second) -> None:
        total = with_tails(second.rates)
        if total:
            progress = self._context.progress
            progress.figures(figures.format_line(total, self._order.point))
            paper: Row = {"paper": self._order.paper}
            self._telemetry.live(progress.stage, self._order.label, {**total, **paper}, second.at)

    def _describe_stuck_fill(self, second: int) -> str | None:
        """Say why a fill must stop, if it has written nothing for too long. Its deadline is days away."""
        patience_s = max(self._context.plan.settings.run.patience, GRACE_S)
        if self._order.is_fill and second - self._last_second_with_io > patience_s:
            return f"{self._order.label}: no I/O for {patience_s:.0f} s (cephra.run.patience)"
        return None

    def _ask_hooks_to_stop(self) -> str | None:
        for hook in self._order.hooks:
            if reason := hook.reason_to_stop(self._start):
                return reason
        return None

    def _take_return(self, host: str, answers: Answers[list[SignedReport]]) -> None:
        """Stop all hosts as soon as one has failed."""
        if host in answers.returned and not self._is_genuine(host, answers.returned[host]):
            del answers.returned[host]
            answers.silent[host] = UNPROVEN
        if host not in answers.silent:
            self._running_hosts.discard(host)
        reports = answers.returned.get(host)
        if reports is None or not all(
            has_ended_well(report, self._programs[host, report["name"]]) for report in reports
        ):
            self._stop()

    def _is_genuine(self, host: str, reports: object) -> bool:
        """Tell whether a host's return is a list of signed reports, each on a process that it was asked to run."""
        if not isinstance(reports, list) or not reports:
            return False
        return all(self._is_signed_by(host, report) and (host, report["name"]) in self._programs for report in reports)

    def _is_signed_by(self, host: str, data: object) -> bool:
        return signing.is_signed(self._telemetry.keys[host], self._token, data)

    def _stop(self) -> None:
        """End the tools without a result."""
        if self._running_hosts and not self._was_told_to_stop:
            self._was_told_to_stop = True
            with contextlib.suppress(CephraError):
                self._context.fleet.publish(sorted(self._running_hosts), cephra_load.stop(self._token))

    def _finish(self) -> None:
        """End the tools early, all at the same moment, and have them give their results."""
        if self._running_hosts and not self._was_told_to_finish:
            self._was_told_to_finish = True
            after_s = math.ceil(self._context.clock.time() - self._start) + NOTICE_S
            self._context.fleet.publish(sorted(self._running_hosts), cephra_load.finish(self._token, after_s))
            self._end_gathering()

    def _end_gathering(self) -> None:
        if self._gathering:
            self._gathering.end_now()
