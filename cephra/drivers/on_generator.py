"""What the drivers share whose tool is `cephra-load`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from cephra.drivers.driver import Counts
from cephra.drivers.task import Request, Task
from cephra.model.point import Point
from cephra.tools.generator import output
from cephra.tools.generator.job import Job
from cephra.tools.results import Client


def job(target: str, point: Point, mix: Mapping[str, float]) -> Job:
    return Job(target, 0, point.queue_depth, mix, point.ramp_s, point.runtime_s, point.rate_iops)


def untimed(filling: Job) -> dict[str, object]:
    return asdict(replace(filling, ramp_s=0, runtime_s=0, rate=None))


def task(request: Request, folder: str = "") -> Task:
    own = Job(**{**request["test"], "client": request["client"], "folder": folder})
    return Task(request["name"], own.argv(), output.Reader(), ramp_s=own.ramp_s, attached=[folder] if folder else ())


def shortfall(count: int, clients: list[Client]) -> str | None:
    for client in clients:
        if (made := client.write.ios if client.write else 0) != count:
            statuses = "".join(f"; {times:,} x {status}" for status, times in client.errors.items())
            return f"{client.host}: a client wrote only {made:,} of its {count:,}{statuses}"
    return None


def early_end(point: Point, short: Sequence[Client], things: str) -> str | None:
    if not all(client.ran_out for client in short):
        return None
    after = f"after {min(client.seconds for client in short):.1f} of {point.runtime_s} s"
    if point.mode in ("delete", "stat"):
        return f"ran out of {things} {after}"
    return f"stopped {after}, before the cluster was too full"


def restarted(before: Counts, after: Counts) -> str | None:
    names = sorted(
        name for name in {*before, *after} if before.get(name, {}).get("life") != after.get(name, {}).get("life")
    )
    return f"{', '.join(names)} did not stay up" if names else None


def served(before: Counts, after: Counts, key: str = "requests") -> int:
    return int(sum(after[name][key] - before[name][key] for name in after))
