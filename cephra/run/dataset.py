"""The images and objects that the Ceph points work on."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from cephra.errors import Problems
from cephra.node.client import DELETION_S
from cephra.plan.points import Point, spread
from cephra.run import load
from cephra.run.session import Session
from cephra.tools import fio, rados


class DataSet:
    """Images are filled once and stay for later runs. Objects last only while points read them."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._hosts = session.survey.hosts("client")
        self._filled: set[str] = set()
        self._readable: tuple[str, int, int] | None = None
        self.stirred = False
        """Whether data was written or removed since this was last reset."""
        # Until cleaned, a pool may hold the objects of a run that was cut off.
        self._littered = {point.pool for point in session.plan.points if point.tool == "rados"}

    def requests(self, point: Point) -> load.Requests:
        """Put the point's data in place, and say what each load host is to run on it."""
        if point.tool == "rbd":
            self._fill_images(point.pool)
            return _on_images(
                self._session.plan.images_in(point.pool), asdict(point), spread(point.clients, self._hosts)
            )
        if point.mode != "write":
            self._write_objects(point)
            return self._on_objects(point, asdict(point))
        self.clean()
        self._littered.add(point.pool)
        return self._on_objects(point, {**asdict(point), "max_objects": self.write_limit(point)})

    def would_lose_objects(self, point: Point) -> bool:
        """Whether this point does away with objects that were written for reading."""
        keeps = point.tool == "rbd" or (point.mode != "write" and self._readable == _objects_of(point))
        return self._readable is not None and not keeps

    def recheck(self) -> None:
        """After a fault. A killed client may have left its image locked."""
        self._filled.clear()

    def write_limit(self, point: Point) -> int:
        """How many objects each client may write before the cluster would be too full."""
        plan = self._session.plan
        copies = plan.pools[point.pool].overhead * point.clients
        return max(int((plan.data.write_limit or 0) / copies) // point.block_size, 1)

    def clean(self) -> None:
        self._readable = None
        for pool in sorted(self._littered):
            self.stirred = True
            self._session.progress.doing("removing objects")
            self._session.fleet.call(self._hosts[:1], "cephra_load.remove_objects", DELETION_S, pool=pool)
            self._littered.remove(pool)

    def _on_objects(self, point: Point, test: dict[str, Any]) -> load.Requests:
        return {
            host: [{"kind": "rados", "name": f"rados{n}", "pool": point.pool, "client": n, "test": test} for n in own]
            for host, own in spread(point.clients, self._hosts).items()
        }

    def _write_objects(self, point: Point) -> None:
        if self._readable == (wanted := _objects_of(point)):
            return
        self.clean()
        self._littered.add(point.pool)
        each = max(self._session.plan.data.objects_size // point.clients // point.block_size, 1)
        depth = min(point.queue_depth, 16, each)
        test = {
            **asdict(point),
            "mode": "write",
            "queue_depth": depth,
            "runtime_s": load.FILL_S,
            "max_objects": each,
        }
        written = load.run(self._session, "writing objects to read", self._on_objects(point, test), load.FILL_S)
        if problems := written.clients(lambda text: [rados.parse(text)])[1]:
            raise Problems(problems)
        self._readable, self.stirred = wanted, True

    def _fill_images(self, pool: str) -> None:
        if pool in self._filled:
            return
        session, data = self._session, self._session.plan.data
        session.progress.doing("making images")
        clients = spread(data.images, self._hosts)
        home = session.plan.images_in(pool)
        images = {"pool": home, "size": data.image_size}
        made = session.fleet.call(
            list(clients),
            "cephra_load.make_images",
            DELETION_S,
            clients=clients,
            data_pool=None if home == pool else pool,
            **images,
        )
        # An image that was never written reads back as zeros, at a speed that no drive has.
        if unfilled := {host: own for host, own in made.items() if own}:
            self.stirred = True
            filling = load.run(session, "filling images", _on_images(home, fio.FILL, unfilled), load.FILL_S)
            jobs, problems = filling.clients(fio.parse)
            whole = [job for job in jobs if job.write and job.write.size >= data.image_size]
            if problems or len(whole) != sum(map(len, unfilled.values())):
                raise Problems(problems or [f"fio filled only {len(whole)} of the images completely"])
            session.fleet.call(list(unfilled), "cephra_load.mark_filled", 600, clients=unfilled, **images)
        self._filled.add(pool)


def _objects_of(point: Point) -> tuple[str, int, int]:
    return point.pool, point.block_size, point.clients


def _on_images(pool: str, test: dict[str, Any], clients: dict[str, list[int]]) -> load.Requests:
    return {
        host: [{"kind": "rbd", "name": "fio", "pool": pool, "clients": own, "test": test}]
        for host, own in clients.items()
    }
