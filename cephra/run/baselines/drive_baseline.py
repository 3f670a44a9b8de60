"""fio on the bare drives, all at once and each alone. Drives that have become OSDs keep their earlier figures."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace

from cephra.diagnosis import baselines, parts
from cephra.diagnosis.shortfall import list_warnings
from cephra.drivers.drive import BareDrive
from cephra.drivers.task import Request, Requests
from cephra.english import counted
from cephra.errors import Problems
from cephra.model.point import DriveTest
from cephra.model.results import DriveResult, Result
from cephra.plan import points
from cephra.plan.survey import Survey
from cephra.run.baselines import earlier, past, preconditioning, steady
from cephra.run.baselines.preconditioning import HostDrive
from cephra.run.context import Checked, Measuring
from cephra.run.measure import checks, loop
from cephra.run.measure.finished import find_finished
from cephra.run.measure.measurement import Attempt, Measurement, Results, UnmeasuredLoad
from cephra.run.measure.observation import Observation, observe
from cephra.run.measure.order import Order
from cephra.run.measure.output import Load
from cephra.run.steps import Outcome
from cephra.run.verifying import drives as verified_drives
from cephra.run.verifying.drives import name_process
from cephra.stats import figures
from cephra.tools import fio
from cephra.tools.results import add_rates, combine

RoundRates = dict[tuple[str, str], list[float]]
"""By host and drive id, the IOPS of each round of preconditioning."""


def preview(context: Checked) -> Outcome:
    """Say which drives the step would write to."""
    if not context.plan.settings.baseline.drives.tests:
        return Outcome("no tests planned")
    listed = [f"{host} {drive['path']}" for host, drive in _list_bare_drives(context.survey)]
    changes = {"drives": listed} if listed else {}
    return Outcome(f"would write to and measure {len(listed)} drives", changes, details=listed)


def measure(context: Measuring) -> Outcome:
    """Measure the bare drives, as far as the run has not yet done so, and warn of the slow ones."""
    survey = context.survey
    settings = context.plan.settings
    if not settings.baseline.drives.tests:
        return Outcome("no tests planned")
    bare = _list_bare_drives(survey)
    in_use = [(host, drive) for host in survey.hosts("osd") for drive in survey.drives(host)]
    in_use = [pair for pair in in_use if pair not in bare]

    finished = find_finished(context, DriveResult).values()
    measured_drives = {(result.host, result.drive) for result in finished}
    unmeasured_osds = {(host, drive["id"]) for host, drive in in_use} - measured_drives
    without_figures = earlier.copy_drive_results(context, unmeasured_osds)
    if bare:
        with observe(context) as observation:
            _fill(observation, bare)
            for name, test in points.expand_drive_tests(settings).items():
                _run_test(observation, name, test, bare, {result.name for result in finished})
            if context.is_acceptance:
                verified_drives.verify(observation, bare)
        past.add_to_results(context, DriveResult)

    slow = parts.find_slow_drives(baselines.collect_own(context.recorder.run).drives)
    context.recorder.add_slow_parts(*(shortfall.as_record() for shortfall in slow))
    context.warn(*list_warnings(slow))
    sentences = []
    if bare:
        sentences.append(f"measured {len(bare)} drives")
    if in_use:
        reused = len(in_use) - without_figures
        sentences.append(f"{len(in_use)} drives are OSDs, so {reused} of them keep their recorded figures")
    return Outcome(
        "; ".join(sentences),
        {"measured": len(bare)} if bare else {},
        hosts_changed=bool(bare) and settings.baseline.drives.precondition,
    )


def make_requests(context: Checked, drives: Sequence[HostDrive], test: dict[str, object]) -> Requests:
    """Ask for one fio on each of these drives."""
    span = context.plan.settings.baseline.drives.span
    requests: dict[str, list[Request]] = {}
    for host, drive in drives:
        name = name_process(drive)
        request = BareDrive.make_request(name, drive["path"], drive["id"], context.survey.fsid, span, test)
        requests.setdefault(host, []).append(request)
    return requests


def _list_bare_drives(survey: Survey) -> list[HostDrive]:
    return [(host, drive) for host in survey.hosts("osd") for drive in survey.new_drives(host)]


def _fill(observation: Observation, drives: list[HostDrive]) -> None:
    """Write the drives through, because a block that was never written reads back from the controller, not flash."""
    context = observation.context
    preconditions = context.plan.settings.baseline.drives.precondition
    passes = preconditioning.PASSES if preconditions else 1
    order = Order.fill("filling the drives", make_requests(context, drives, dict(fio.FILL)))
    for number in range(1, passes + 1):
        mark = f"drives, pass {number}"
        if mark not in context.recorder.head.filled:
            loop.measure_or_fail(observation, UnmeasuredLoad(order))
            context.recorder.mark_filled(mark)
    if preconditions:
        preconditioning.record_filled(context, drives)


def _run_test(observation: Observation, name: str, test: DriveTest, drives: list[HostDrive], done: set[str]) -> None:
    """Run one test on all drives together, and then on each alone. Turns whose results are all `done` are left out."""
    context = observation.context
    settings = context.plan.settings.baseline.drives
    turns = [_Turn(context, name, test, drives, alone=False)]
    # One synchronous I/O at a time neither crowds its host nor wears the drive's reserve.
    if settings.alone and not test.sync:
        turns += [replace(turns[0], drives=few, alone=True) for few in _take_one_of_each_host(drives)]
    turns = [turn for turn in turns if not done.issuperset(turn.result_names)]
    rates: RoundRates = {}
    if turns and settings.precondition and "write" in test.mode and not test.sync:
        rates = _precondition(observation, name, test, drives)
    for turn in turns:
        loop.measure_or_fail(observation, replace(turn, preconditioning_iops=rates))


def _take_one_of_each_host(drives: list[HostDrive]) -> Iterator[list[HostDrive]]:
    """Yield turns with one drive of each host, as hosts do not hold each other up. A host's only drive needs none."""
    by_host: dict[str, list[HostDrive]] = {}
    for host, drive in drives:
        by_host.setdefault(host, []).append((host, drive))
    crowded_hosts = [its_drives for its_drives in by_host.values() if len(its_drives) > 1]
    for turn in itertools.zip_longest(*crowded_hosts):
        yield [pair for pair in turn if pair]


def _precondition(observation: Observation, name: str, test: DriveTest, drives: list[HostDrive]) -> RoundRates:
    """Run short rounds of a test that writes, until every drive's rate is steady."""
    short_test = replace(test, ramp_s=0, runtime_s=min(test.runtime_s, steady.LONGEST_ROUND_S))
    requests = make_requests(observation.context, drives, asdict(short_test))
    rates: RoundRates = {}
    for number in range(1, steady.MOST_ROUNDS + 1):
        label = f"preconditioning for {name}, round {number}"
        one_round = _Round(Order(label=label, requests=requests, runtime_s=short_test.runtime_s), drives)
        loop.measure_or_fail(observation, one_round)
        for drive, iops in one_round.iops.items():
            rates.setdefault(drive, []).append(iops)
        if all(steady.is_steady(its_rates) for its_rates in rates.values()):
            break
    return rates


class _Round(Measurement):
    """One round of preconditioning. It leaves no result, only each drive's rate."""

    def __init__(self, order: Order, drives: list[HostDrive]) -> None:
        self.label = order.label
        self.iops: dict[tuple[str, str], float] = {}
        """By host and drive id."""
        self._order = order
        self._drives = drives

    def prepare(self, number: int, cleanup: ExitStack) -> Attempt:
        return Attempt(self._order, self._judge)

    def _judge(self, load: Load) -> Results:
        for host, drive in self._drives:
            jobs, problems = load.select([(host, name_process(drive))]).parse(fio.parse)
            if problems:
                raise Problems(problems)
            written = combine(jobs)["write"]
            if not written:
                raise Problems([f"{host}: fio wrote nothing to {drive['path']}"])
            self.iops[host, drive["id"]] = written["iops"]
        return []


@dataclass(eq=False)
class _Turn(Measurement):
    """One test on some drives at the same time. It gives a result for each."""

    context: Measuring
    label: str
    test: DriveTest
    drives: list[HostDrive]
    alone: bool
    """Whether the other drives of their hosts rest."""
    preconditioning_iops: RoundRates = field(default_factory=dict)

    @property
    def result_names(self) -> list[str]:
        return [self._name_result(pair) for pair in self.drives]

    def prepare(self, number: int, cleanup: ExitStack) -> Attempt:
        order = Order(
            label=self.label,
            requests=make_requests(self.context, self.drives, asdict(self.test)),
            runtime_s=self.test.runtime_s,
            ramp_s=self.test.ramp_s,
            evidence_s=0 if self.alone else self.test.runtime_s,
        )
        return Attempt(order, lambda load: self._judge(load, number))

    def summarise(self, results: Sequence[Result]) -> str | None:
        which = "together"
        if self.alone:
            names = sorted({name_process(drive) for _, drive in self.drives})
            which = f"{', '.join(names)} alone"
        total = add_rates([result.flows for result in results if isinstance(result, DriveResult)])
        return f"{self.label}, {counted(len(self.drives), 'drive')} {which}: {figures.format_line(total)}"

    def _name_result(self, pair: HostDrive) -> str:
        host, drive = pair
        name = f"{self.label} {host} {drive['path']}"
        return f"{name} alone" if self.alone else name

    def _judge(self, load: Load, attempt: int) -> Results:
        use = load.window.means()
        results = []
        for host, drive in self.drives:
            its_load = load.select([(host, name_process(drive))])
            its_use = {host: use[host]} if host in use else {}
            result = self._make_result((host, drive), its_load, attempt).with_fields(its_load.trace(its_use))
            if result.valid:
                result = replace(
                    result, share_of_data_sheet=parts.compare_with_data_sheet(result, self.context.resolved)
                )
            results.append((result, its_load.files()))
        return results

    def _make_result(self, pair: HostDrive, load: Load, attempt: int) -> DriveResult:
        host, drive = pair
        test = self.test
        parsed = load.parse(fio.parse)
        all_checks = checks.check_timed_load(load, parsed, test.jobs, test.runtime_s)
        if checks.have_passed(all_checks):
            all_checks.append(checks.check_in_flight(parsed.clients, test.queue_depth))
        rounds = self.preconditioning_iops.get((host, drive["id"]))
        notes = []
        if rounds and not steady.is_steady(rounds):
            notes.append(f"not steady after {len(rounds)} rounds")
        verdict = checks.reach_verdict(all_checks, notes)
        flows = combine(parsed.clients)
        return DriveResult(
            name=self._name_result(pair),
            workload=test.workload,
            test=test,
            host=host,
            drive=drive["id"],
            path=drive["path"],
            model=drive["model"],
            alone=self.alone,
            attempt=attempt,
            valid=verdict.valid,
            problems=verdict.problems,
            notes=verdict.notes,
            checks=verdict.checks,
            started=load.started,
            ended=load.ended,
            read=flows["read"],
            write=flows["write"],
            preconditioning_iops=rounds,
        )
