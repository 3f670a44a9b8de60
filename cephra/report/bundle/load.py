"""The measurements: fio job files and rados bench command lines, in numbered steps for each load host."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from cephra.errors import CephraError
from cephra.node import client, guard
from cephra.plan import points
from cephra.plan.build import Plan
from cephra.plan.points import Point
from cephra.report.bundle import forms
from cephra.run.load import FILL_S
from cephra.tools import fio, rados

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
    steps: list[tuple[str, Mapping[str, Any]]] = [("fill", fio.FILL), *tests.items()]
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
    steps = list(_steps(plan, hosts))
    return {
        f"load/{host}/{_numbered(number, len(steps), name)}": text
        for number, (name, texts) in enumerate(steps, 1)
        for host, text in texts.items()
    }


def _numbered(number: int, of: int, name: str) -> str:
    return f"{number:0{max(len(str(of)), 2)}}-{_plain(name)}"


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name.replace("=", ""))


def _steps(plan: Plan, hosts: Sequence[str]) -> Iterator[Step]:
    """With the data that each point needs, in the order that a run's DataSet keeps."""
    filled: set[str] = set()
    littered: str | None = None
    readable: tuple[str, int, int] | None = None
    for point in plan.points:
        if point.tool == "rbd":
            if point.pool not in filled:
                filled.add(point.pool)
                yield from _images(plan, point.pool, hosts)
            yield _on_images(point.name, asdict(point), plan.images_in(point.pool), points.spread(point.clients, hosts))
            continue
        wanted = None if point.mode == "write" else (point.pool, point.block_size, point.clients)
        if wanted is None or wanted != readable:
            yield from _removal(littered, hosts)
            littered, readable = point.pool, wanted
            if wanted:
                yield _on_objects("write objects to read", point, to_read(plan, point), hosts)
        limit = {} if wanted else {"max_objects": write_limit(plan, point)}
        yield _on_objects(point.name, point, {**asdict(point), **limit}, hosts)
    yield from _removal(littered, hosts)


def to_read(plan: Plan, point: Point) -> dict[str, Any]:
    each = max(plan.data.objects_size // point.clients // point.block_size, 1)
    depth = min(point.queue_depth, 16, each)
    return {**asdict(point), "mode": "write", "queue_depth": depth, "runtime_s": FILL_S, "max_objects": each}


def write_limit(plan: Plan, point: Point) -> int:
    """Where the cluster's size is not known, as much as the object reads would hold."""
    overhead = plan.pools[point.pool].overhead
    room = plan.settings.benchmark.objects.size * overhead if plan.data.write_limit is None else plan.data.write_limit
    return max(int(room / (overhead * point.clients)) // point.block_size, 1)


def _images(plan: Plan, pool: str, hosts: Sequence[str]) -> Iterator[Step]:
    home, clients = plan.images_in(pool), points.spread(plan.data.images, hosts)
    create = ["rbd", f"--id={client.USER}", f"--pool={home}", "create", f"--size={plan.data.image_size // 2**20}M"]
    create += [f"--data-pool={pool}"] * (home != pool)
    making = partial(forms.commands, "An image for each client of this host.")
    texts = {host: making([*create, client.image_name(n)] for n in own) for host, own in clients.items()}
    yield f"make images in {pool}.sh", texts
    yield _on_images(f"fill images in {pool}", fio.FILL, home, clients)


def _on_images(name: str, test: Mapping[str, Any], pool: str, clients: Mapping[str, list[int]]) -> Step:
    return f"{name}.fio", {
        host: forms.job_file(name, fio.on_images(test, client.USER, pool, list(map(client.image_name, own))))
        for host, own in clients.items()
    }


def _on_objects(name: str, point: Point, test: Mapping[str, Any], hosts: Sequence[str]) -> Step:
    return f"{name}.sh", {
        host: forms.at_once(
            name, {f"{_plain(name)}.{n}.txt": rados.bench(test, client.USER, point.pool, n) for n in own}
        )
        for host, own in points.spread(point.clients, hosts).items()
    }


def _removal(pool: str | None, hosts: Sequence[str]) -> Iterator[Step]:
    if pool:
        about = "Removes the objects of all hosts."
        yield "remove objects.sh", {hosts[0]: forms.commands(about, [rados.cleanup(client.USER, pool)])}
