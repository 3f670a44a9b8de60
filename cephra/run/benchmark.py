"""Measures the plan's Ceph points, one after the other."""

from __future__ import annotations

import contextlib
from dataclasses import asdict
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.plan.build import OVERHEAD_S
from cephra.plan.deviation import Deviation
from cephra.plan.points import Point
from cephra.ra.units import size_text, time_text
from cephra.run import converge, figures, load
from cephra.run.dataset import DataSet
from cephra.run.session import Outcome, Session
from cephra.tools import fio, rados
from cephra.tools.results import Client, combine

PREREQUISITES = (("all", "cephra.node"), ("admin", "cephra.ceph"), ("client", "cephra.client"))


def measure(session: Session) -> Outcome:
    plan = session.plan
    iterations = plan.settings.benchmark.iterations
    if not plan.points:
        return Outcome("no points planned")
    if not session.has("cephra.ceph.storage"):
        _require_converged(session)
    if session.test:
        names = [point.name for point in plan.points]
        return Outcome(f"would measure {len(names)} points in about {time_text(plan.benchmark_s)}", {"points": names})

    data, left = DataSet(session), plan.benchmark_s
    lives = _osd_lives(session)
    read_ahead = None
    try:
        for point in plan.points:
            if point.read_ahead != read_ahead:
                _set_read_ahead(session, read_ahead := point.read_ahead)
            for iteration in range(1, iterations + 1):
                _measure(session, data, point, iteration, lives, left)
                left -= point.seconds + OVERHEAD_S
    except CephraError:
        # Deleting from a cluster that has lost an OSD could hang. The next run cleans up first.
        with contextlib.suppress(CephraError):
            if _osd_lives(session) == lives:
                data.clean()
        raise
    finally:
        # What a silent host keeps, its next orch.prepare puts back.
        if read_ahead is not None:
            with contextlib.suppress(CephraError):
                _set_read_ahead(session, None)
    data.clean()
    return Outcome(f"measured {len(plan.points)} points", {"points": len(plan.points) * iterations})


def _require_converged(session: Session) -> None:
    """A run records its settings, so it must not measure a cluster that has others."""
    session.progress.doing("comparing the cluster with the plan")
    pending = [line for role, sls in PREREQUISITES for line in converge.apply(session, role, sls, test=True).details]
    if pending:
        listed = "".join(f"\n  {line}" for line in pending)
        raise CephraError(f"The cluster is not as planned. Run orch.prepare and orch.cluster, or orch.deploy:{listed}")


def _osd_lives(session: Session) -> dict[str, int | None]:
    admin = session.survey.admin
    return dict(session.fleet.call([admin], "cephra_cluster.osd_lives", fsid=session.survey.fsid)[admin])


def _disturbances(session: Session, before: dict[str, int | None]) -> list[str]:
    try:
        after = _osd_lives(session)
    except CephraError as error:
        return [f"the OSDs could not be checked: {error}"]
    names = [name for name in {**before, **after} if after.get(name) is None or after[name] != before.get(name)]
    return [f"{', '.join(names)} did not stay up"] if names else []


def _drop_caches(session: Session) -> None:
    assert session.recorder
    hosts = sorted({*session.survey.hosts("osd"), *session.survey.hosts("client")})
    done = session.fleet.call(hosts, "cephra_node.drop_caches", 600)
    if refused := [host for host in hosts if not done[host]]:
        reason = f"cannot be set on {', '.join(refused)}"
        session.recorder.deviate(asdict(Deviation("benchmark.drop_caches", "true", "false", reason)))


def _set_read_ahead(session: Session, size: int | None) -> None:
    assert session.recorder
    drive_ids = {host: [drive["id"] for drive in session.survey.drives(host)] for host in session.survey.hosts("osd")}
    done = session.fleet.call(list(drive_ids), "cephra_node.read_ahead", drive_ids=drive_ids, size=size)
    if size is not None and (refused := [host for host in drive_ids if not done[host]]):
        reason = f"cannot be set on {', '.join(refused)}"
        session.recorder.deviate(asdict(Deviation("benchmark.read_ahead", size_text(size), "as found", reason)))


def _measure(
    session: Session, data: DataSet, point: Point, iteration: int, lives: dict[str, int | None], left: float
) -> None:
    requests = data.requests(point)
    if session.plan.settings.benchmark.drop_caches:
        _drop_caches(session)
    session.progress.expect(left)
    measured = load.run(session, point.name, requests, point.seconds)
    clients, problems = measured.clients(fio.parse if point.tool == "rbd" else lambda text: [rados.parse(text)])

    early = _early_end(point, clients, data)
    problems = problems or load.short_of(clients, point.clients, 0 if early else point.runtime_s)
    problems += _disturbances(session, lives)
    over_s = max(client.seconds for client in clients) if early else None
    result: dict[str, Any] = {
        "kind": "ceph",
        **asdict(point),
        "iteration": iteration,
        **measured.as_result(problems),
        "notes": [early] if early else [],
        **combine(clients, over_s),
    }
    if not problems and result["start_skew_s"] > max(point.ramp_s, 0.1 * point.runtime_s, 1):
        result.update(valid=False, problems=[f"the clients started {result['start_skew_s']:.1f} s apart"])
    session.keep((result, measured.files()))
    if result["problems"]:
        raise Problems(f"{point.name}: {problem}" for problem in result["problems"])
    session.progress.line(f"{point.name}: {figures.line(result)}")


def _early_end(point: Point, clients: list[Client], data: DataSet) -> str | None:
    """Why rados bench ended before its time, where that is planned for."""
    short = [client for client in clients if client.seconds < point.runtime_s]
    if point.tool != "rados" or not short:
        return None
    after = f"after {min(client.seconds for client in short):.1f} of {point.runtime_s} s"
    if point.mode == "read":
        return f"ran out of objects {after}"
    if point.mode == "write" and all(c.write and c.write.ios >= data.write_limit(point) for c in short):
        return f"stopped {after}, before the cluster was too full"
    return None
