"""Leaves hosts and cluster as they were before a measuring step: at its end, or after a crash by the next command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from cephra.errors import CephraError
from cephra.node.client import DELETION_S
from cephra.plan.points import Point
from cephra.plan.survey import Survey
from cephra.run.fleet import Fleet
from cephra.run.store import Store
from cephra.tools.command import wait_until

UP_S = 300


def places(survey: Survey, points: Sequence[Point], earlier: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What `restore` needs to know. It is stored before anything is changed.

    `earlier` is what is stored now: OSDs that could not be started yet must not be forgotten.
    """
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
    where = store.leftovers()
    assert where
    stopped = {"minion": minion, "names": list(names), "admin": where["admin"], "fsid": where["fsid"]}
    store.keep_leftovers({**where, "stopped": stopped})


def start_osds(fleet: Fleet, store: Store) -> None:
    """Those that a failure test may have stopped. Returns once Ceph has them up."""
    if not (where := store.leftovers()) or not (stopped := where.get("stopped")):
        return
    minion, names, fsid = stopped["minion"], stopped["names"], stopped["fsid"]
    fleet.call([minion], "cephra_cluster.start_osds", UP_S, fsid=fsid, names=names)

    def absent() -> str:
        (lives,) = fleet.call(stopped["admin"], "cephra_cluster.osd_lives", fsid=fsid).values()
        return ", ".join(name for name in names if name in lives and lives[name] is None)

    if left := wait_until(absent, UP_S):
        raise CephraError(f"{minion}: {left} did not come up again. See `cephadm logs --name {names[0]}` there")
    store.keep_leftovers({**where, "stopped": None})


def restore(fleet: Fleet, store: Store) -> list[str]:
    """Returns a warning if something could not be put back. Then the next command tries again."""
    if (where := store.leftovers()) is None:
        return []
    try:
        halted = fleet.ask(where["hosts"], "cephra_load.halt", {}, fleet.patience)
        problems = halted.problems()
        try:
            start_osds(fleet, store)
        except CephraError as error:
            problems.append(f"{', '.join(where['stopped']['names'])} may still be stopped: {error}")
        for hosts, function, arguments in (
            (where["admin"], "cephra_cluster.release", {"fsid": where["fsid"]}),
            (where["drive_ids"], "cephra_node.read_ahead", {"drive_ids": where["drive_ids"]}),
        ):
            problems += fleet.ask([h for h in hosts if h not in halted.silent], function, arguments, 120).problems()
        if where["littered"] and not problems:
            _remove_objects(fleet, where)
    except CephraError as error:
        problems = [str(error)]
    if problems:
        return [
            f"Not all that the test changed is put back ({'; '.join(problems)}). orch.abort or the next stage does it."
        ]
    store.keep_leftovers(None)
    return []


def _remove_objects(fleet: Fleet, where: Mapping[str, Any]) -> None:
    (lives,) = fleet.call(where["admin"], "cephra_cluster.osd_lives", fsid=where["fsid"]).values()
    if down := [name for name, life in lives.items() if life is None and name not in where.get("retired", ())]:
        raise CephraError(f"its objects stay while {', '.join(down)} is down, as removing them could hang")
    for pool in where["littered"]:
        fleet.call(where["client"], "cephra_load.remove_objects", DELETION_S, pool=pool)
