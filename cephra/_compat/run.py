"""Released signatures of the conductor and the export."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from cephra.drivers import rados
from cephra.drivers.point import Point
from cephra.drivers.task import Requests
from cephra.master.journal import ClusterSettings, StoppedOsds
from cephra.master.store import Store
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.run.measure import load
from cephra.run.session import Session

OBJECT_MODES = rados.Rados.modes
PREREQUISITES = (("all", "cephra.node"), ("admin", "cephra.ceph"), ("client", "cephra.client"))
WAITED_FOR = "would wait for the cluster: "


def run_load(
    session: Session,
    label: str,
    requests: Requests,
    seconds: float,
    ramp_s: float = 0,
    doomed: Callable[[float], str | None] = lambda start: None,
    paper: Mapping[str, float] | None = None,
    enough: load.Enough = lambda second: False,
) -> load.Load:
    return load.run(session, label, requests, seconds, ramp_s, doomed, paper, enough)


def to_read(plan: Plan, point: Point) -> dict[str, object]:
    return rados.to_read(point, plan.room)


def write_limit(plan: Plan, point: Point) -> int:
    return plan.room.most_writes(point)


def places(survey: Survey, points: Sequence[Point], earlier: Mapping[str, object] | None = None) -> dict[str, object]:
    return {
        "stopped": (earlier or {}).get("stopped"),
        "hosts": survey.hosts("all"),
        "admin": [survey.admin] if points else [],
        "fsid": survey.fsid,
        "retired": survey.retired_osds,
        "drive_ids": survey.drive_ids() if any(point.read_ahead is not None for point in points) else {},
        "client": survey.hosts("client")[:1],
        "littered": sorted({point.pool for point in points if point.tool == "rados"}),
    }


def expect_stopped(store: Store, minion: str, names: Sequence[str]) -> None:
    cluster = store.journal.of(ClusterSettings)[-1]
    store.journal.write(StoppedOsds(cluster.fsid, cluster.admin, minion, list(names)))
