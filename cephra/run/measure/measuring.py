"""What every measuring step has around it: observers, further tries, and putting things back."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from cephra.errors import CephraError, Problems, problems_of
from cephra.model.point import Point
from cephra.results import iterations
from cephra.results.types import Result
from cephra.run import restore
from cephra.run.cluster.consent import HealthBetweenLoads, LoadStopped
from cephra.run.sampling.telemetry import BATCH_S, SMALL_HOST, Telemetry
from cephra.run.session import Session

ROLL_CALL_S = 5
STALE_S = 12
"""Ceph's figures can be so old. Space that is being freed shows by then, and space that is being filled too."""

Results = list[tuple[Result, dict[str, str]]]
"""Each with its raw output."""


class Hopeless(CephraError):
    """Every further point would meet the same, so none is tried."""


class TooFull(Hopeless):
    """The test's data would leave the cluster too little room."""


@contextlib.contextmanager
def observed(session: Session, points: Sequence[Point] = ()) -> Iterator[Telemetry]:
    """With Ceph `points`, the cluster is observed too, and may be held still."""
    assert session.recorder and session.reporter
    survey, fleet, networks = session.survey, session.fleet, session.plan.settings.networks
    pools = session.plan.pools_under(points)
    applications = ["rgw"] if points and session.plan.endpoint_loads else []
    watched = {
        host: {
            "drives": [drive["id"] for drive in survey.drives(host)],
            "devices": survey.osd_devices(host),
            "interfaces": sorted(
                {link["interface"] for _, network in networks for link in survey.links(host, network)}
            ),
            "pools": pools if host == survey.admin else [],
            "applications": applications if host == survey.admin else [],
            "retired": survey.retired_osds,
            "osds": [f"osd.{number}" for number in survey.measured_osds] if host == survey.admin else [],
        }
        for host in survey.hosts("all")
    }
    session.store.journal.write(*restore.changes_of(survey, points, session.plan.room.image_pools))
    batch_s = BATCH_S if all(survey.inventory[host]["threads"] <= SMALL_HOST for host in watched) else 1
    session.telemetry = telemetry = Telemetry(
        fleet, session.recorder, session.reporter, watched, session.progress.now, batch_s
    )
    lasting, fleet.watchers = fleet.watchers, [telemetry, *fleet.watchers]
    try:
        if not points:
            session.before_each_load = HealthBetweenLoads(session).require
        telemetry.revive()
        yield telemetry
    finally:
        session.telemetry = session.before_each_load = None
        telemetry.wind_down()
        fleet.watchers = [telemetry, *lasting]
        try:
            session.progress.doing("leaving all as it was")
            session.warnings += restore.restore(fleet, session.store)
        finally:
            fleet.watchers = lasting
            with contextlib.suppress(OSError):
                telemetry.flush()


def recover(session: Session) -> None:
    """After a fault: wait until the master and every minion answer again."""
    assert session.telemetry
    fleet, patience = session.fleet, session.plan.settings.run.patience
    if not fleet.has_master():
        session.progress.doing("waiting for the Salt master")
        fleet.await_master(patience)
    absent = session.survey.hosts("all")

    def roll_call() -> str | None:
        absent[:] = fleet.try_call(absent, "cephra_load.renew", {}, ROLL_CALL_S).silent
        if absent:
            session.progress.doing(f"waiting for {', '.join(absent)}")
        return ", ".join(absent)

    if names := fleet.wait(roll_call, patience):
        raise CephraError(f"{names}: the minion did not answer within {patience:.0f} s (cephra.run.patience)")
    session.telemetry.revive()


def finished(session: Session, kind: str) -> dict[tuple[str, int], Result]:
    """By name and iteration, the measurements whose last attempt is valid. Without their bulky parts."""
    assert session.recorder
    last = {
        iterations.key(result)[1:]: _slim(result) for result in session.recorder.each_result() if result["kind"] == kind
    }
    return {key: result for key, result in last.items() if result["valid"]}


def _slim(result: Result) -> Result:
    result.pop("commands", None)
    result.pop("use", None)
    return result


def until_valid(
    session: Session, label: str, measure: Callable[[], Results], *final: type[CephraError]
) -> list[Result]:
    """Keep what `measure` gives. If any of it is invalid, all is measured again; but not after a `final` error."""
    assert session.recorder
    attempts = session.plan.settings.run.retries + 1
    for attempt in range(1, attempts + 1):
        session.recorder.require_room()
        if session.before_each_load:
            session.before_each_load()
        try:
            attempted: Results = [({**result, "attempt": attempt}, raw) for result, raw in measure()]
            results = session.keep(*attempted)
            problems = faults(results)
        except LoadStopped:
            raise
        except final:
            raise
        except CephraError as error:
            problems = problems_of(error)
        if not problems:
            return results
        if attempt < attempts:
            session.progress.line(f"{label} is invalid, and is tried again: {'; '.join(problems)}", "yellow")
            recover(session)
    raise Problems(problems)


def faults(results: Sequence[Result]) -> list[str]:
    return [f"{result['name']}: {problem}" for result in results for problem in result["problems"]]
