"""The measurements: fio job files and the other tools' command lines, in numbered steps for each load host."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cephra import drivers
from cephra.drivers.all_data import AllData
from cephra.drivers.data import Clients, Fill, SaltCall, Targets
from cephra.drivers.task import BESIDE, Request, Requests
from cephra.errors import CephraError
from cephra.formats.export import forms
from cephra.node.disks import guard
from cephra.plan import points
from cephra.plan.build import Plan
from cephra.tools import fio

DRIVE = "DESTROY_ALL_DATA_ON"
"""The variable that names the device of a drive's job. Without it, fio has no file and stops."""
MAX_FILES = 50_000

Step = tuple[str, dict[str, str]]
"""The end of a file's name, and its text by host."""


def on_drives(plan: Plan) -> dict[str, str]:
    """Nothing where neither the drives' size nor a span is known."""
    span, tests = plan.settings.baseline.drives.span, points.drive_tests(plan.settings)
    if not (size := plan.shape.smallest_drive or (span and span + 2 * guard.MARGIN)) or not tests:
        return {}
    region = guard.baseline_region(size, span)
    steps = [("fill", fio.FILL), *tests.items()]
    about = f"runs only with {DRIVE}=DEVICE in the environment."
    return {
        f"drives/{_numbered(number, len(steps), name)}.fio": forms.job_file(
            f"{name}: {about}", fio.on_drive(test, f"${{{DRIVE}}}", *region)
        )
        for number, (name, test) in enumerate(steps, 1)
    }


def on_cluster(plan: Plan, hosts: Sequence[str]) -> dict[str, str]:
    if (count := sum(min(point.clients, len(hosts)) for point in plan.points)) > MAX_FILES:
        raise CephraError(f"The points would take {count:,} files; the limit is {MAX_FILES:,}. Set benchmark.limits")
    steps = _steps(plan, hosts)
    return {
        f"load/{host}/{_numbered(number, len(steps), name)}": text
        for number, (name, texts) in enumerate(steps, 1)
        for host, text in texts.items()
    }


def _numbered(number: int, of: int, name: str) -> str:
    return f"{number:0{max(len(str(of)), 2)}}-{_plain(name)}"


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name.replace("=", ""))


def _label(request: Request) -> str:
    return str(request["name"] if BESIDE in request["name"] else request.get("client", request["name"]))


class _Steps:
    """Stands for the load hosts, and writes down what they would do."""

    def __init__(self, hosts: Sequence[str]) -> None:
        self.targets = Targets("", "", list(hosts))
        self.written: list[Step] = []

    def do(self, chore: SaltCall) -> Clients:
        """No client has data yet."""
        if script := chore.script:
            texts = {
                host: forms.commands(script.about, own, script.stop_on_error) for host, own in script.commands.items()
            }
            self.written.append((f"{script.name}.sh", texts))
        return chore.assumed_answers

    def fill(self, fill: Fill) -> None:
        self.load(fill.name, fill.requests)

    def load(self, name: str, requests: Requests) -> None:
        texts, suffix = {}, "sh"
        for host, own in requests.items():
            argvs = [drivers.named(request["kind"]).task(request).argv for request in own]
            if len(argvs) == 1 and argvs[0][0] == "fio":
                texts[host], suffix = forms.job_file(name, argvs[0]), "fio"
            else:
                outputs = [f"{_plain(name)}.{_plain(_label(request))}.txt" for request in own]
                texts[host] = forms.at_once(name, dict(zip(outputs, argvs, strict=True)))
        self.written.append((f"{name}.{suffix}", texts))


def _steps(plan: Plan, hosts: Sequence[str]) -> list[Step]:
    steps = _Steps(hosts)
    data = AllData(steps, plan.room)
    for point in plan.points:
        steps.load(point.name, data.requests(point))
    data.clean()
    return steps.written
