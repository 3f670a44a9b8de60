"""Writes the baseline's part of each blank drive, flushes it, and reads it back past the page cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from cephra.drivers.task import Request
from cephra.drivers.verifying import VerifiedDrive
from cephra.model.data_check import DataCheck
from cephra.node.inventory.types import Drive
from cephra.run.baselines.preconditioning import HostDrive
from cephra.run.measure import loop
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import Order
from cephra.run.measure.output import Load, Output
from cephra.run.verifying import checks
from cephra.tools import fio_verify
from cephra.verdicts import verified_data

LABEL = "verifying data on the drives"


def verify(observation: Observation, drives: Sequence[HostDrive]) -> None:
    """Check these drives, all at once, and record the outcome of each. The baseline must have filled them before."""
    context = observation.context
    verification = _Verification(observation, drives)
    problems: list[str] = []
    try:
        with checks.noting_problems(problems):
            loop.measure_or_fail(observation, checks.VerifyingLoad(LABEL, verification.make_order, verification.take))
    finally:
        context.recorder.add_data_checks(*verification.done)
    unfinished = [replace(_describe(pair), problem=problems[0]) for pair in verification.todo]
    context.recorder.add_data_checks(*unfinished)
    context.warn(*verified_data.describe_faults(verification.done))


class _Verification:
    """Another attempt takes only the drives that have no outcome yet."""

    def __init__(self, observation: Observation, drives: Sequence[HostDrive]) -> None:
        self._context = observation.context
        self.todo = list(drives)
        self.done: list[DataCheck] = []

    def make_order(self) -> Order:
        span = self._context.plan.settings.baseline.drives.span
        fsid = self._context.survey.fsid
        requests: dict[str, list[Request]] = {}
        for host, drive in self.todo:
            request = VerifiedDrive.make_request(name_process(drive), drive["path"], drive["id"], fsid, span)
            requests.setdefault(host, []).append(request)
        return Order.fill(LABEL, requests)

    def take(self, load: Load) -> list[str]:
        outputs = {(output.host, output.name): output for output in load.outputs}
        for host, drive in list(self.todo):
            output = outputs.get((host, name_process(drive)))
            check = _judge(_describe((host, drive)), output) if output else None
            if check:
                self.done.append(check)
                self.todo.remove((host, drive))
        return [f"{host}: fio did not read all data back from {drive['path']}" for host, drive in self.todo]


def _judge(check: DataCheck, output: Output) -> DataCheck | None:
    """Fill in a drive's outcome. It has none if fio found no fault, and did not read all that it wrote."""
    passes = checks.read_passes(output)
    bad_offsets = fio_verify.list_mismatches(output.messages)
    fault = checks.name_fault(list(passes.values()), bad_offsets)
    written = sum(its_pass.written_bytes for its_pass in passes.values())
    read = sum(its_pass.read_bytes for its_pass in passes.values())
    if not fault and (not read or read < written):
        return None
    return replace(check, verified_bytes=read, fault=fault, bad_offsets=bad_offsets[: checks.MOST_OFFSETS])


def _describe(pair: HostDrive) -> DataCheck:
    host, drive = pair
    return DataCheck("drive", host, drive["path"], drive["serial"] or None)


def name_process(drive: Drive) -> str:
    """Name the fio that tests a drive, like `nvme0n1`."""
    return drive["path"].rpartition("/")[2]
