"""What the drivers share whose tool is `cephra-load`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from cephra.drivers.driver import Driver, describe_duration
from cephra.drivers.task import Request, Task
from cephra.model.point import Point
from cephra.tools.generator import output
from cephra.tools.generator.job import Job
from cephra.tools.results import Client


def build_job(target: str, point: Point, mix: Mapping[str, float]) -> Job:
    """Make the job for a point's clients. Each load host fills in the number of the client."""
    return Job(
        target=target,
        client=0,
        depth=point.queue_depth,
        mix=mix,
        ramp_s=point.ramp_s,
        runtime_s=point.runtime_s,
        rate=point.rate_iops,
    )


def describe_untimed(job: Job) -> dict[str, object]:
    """Return a job as the `test` of a fill, which runs at full speed until it has nothing left to do."""
    return asdict(replace(job, ramp_s=0, runtime_s=0, rate=None))


def build_task(request: Request, folder: str = "", attached: Sequence[str] = ()) -> Task:
    """Make the task for one client. `folder` is where a job on files works."""
    job = Job(**{**request["test"], "client": request["client"], "folder": folder})
    return Task(request["name"], job.argv(), output.Reader(), ramp_s=job.ramp_s, attached=attached)


def find_shortfall(count: int, clients: list[Client]) -> str | None:
    """Say so if a client of a fill did not write `count` objects or files."""
    for client in clients:
        written = client.write.ios if client.write else 0
        if written != count:
            statuses = "".join(f"; {times:,} x {status}" for status, times in client.errors.items())
            return f"{client.host}: a client wrote only {written:,} of its {count:,}{statuses}"
    return None


def explain_early_end(driver: Driver, point: Point, short: Sequence[Client]) -> str | None:
    """Say why these clients ended before their time, if they all had nothing left to do."""
    if not all(client.ran_out for client in short):
        return None
    if point.mode in driver.single_passes:
        return f"ran out of {driver.units.items} {describe_duration(point, short)}"
    return f"stopped {describe_duration(point, short)}, before the cluster was too full"
