"""Undoes the journal's entries: at the end of the step that wrote them, or after a crash by the next command."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from cephra import drivers
from cephra.errors import CephraError, Problems, problems_of
from cephra.master.fleet import Fleet
from cephra.master.journal import ClusterSettings, Entry, Load, ReadAhead, StateRun, StoppedOsds, ToolData
from cephra.master.store import Store
from cephra.model.point import Point, loads_of
from cephra.plan.survey import Survey
from cephra.results.record import Recorder
from cephra.tools.command import wait_until

UP_S = 300
SETTINGS_S = 120


def changes_of(survey: Survey, points: Sequence[Point], image_pools: Mapping[str, str] = {}) -> Iterator[Entry]:
    """What a step that measures these Ceph points, or none, may change. `image_pools` is as in `Room`."""
    yield Load(survey.hosts("all"))
    if points:
        yield ClusterSettings(survey.fsid, survey.admin)
    if any(point.read_ahead is not None for point in points):
        yield ReadAhead(survey.drive_ids())
    hosts, retired = survey.hosts("client"), list(survey.retired_osds)
    leaving = (load for load in loads_of(points) if drivers.named(load.tool).leaves_data(load))
    for tool, pool in dict.fromkeys((load.tool, load.pool) for load in leaving):
        pool = image_pools.get(pool, pool) if drivers.named(tool).works_on == "images" else pool
        needed = {host for chore in drivers.named(tool).removal(pool, hosts) for host in chore.clients}
        others = [host for host in hosts[1:] if host in needed]
        yield ToolData(survey.fsid, survey.admin, hosts[0], tool, pool, retired, others)


@contextlib.contextmanager
def borrowing_options(store: Store, survey: Survey, may_borrow: bool) -> Iterator[None]:
    """Around a job that sets an option for a moment. Should the job be cut off, the next command puts it back."""
    entry = ClusterSettings(survey.fsid, survey.admin)
    if is_new := may_borrow and entry not in store.journal.entries():
        store.journal.write(entry)
    yield
    if is_new:
        store.journal.remove(entry)


def withdraw(fleet: Fleet, store: Store) -> None:
    """Take back a state run that may still be at work, or waiting its turn. Without a master, the next command does."""
    for run in store.journal.of(StateRun):
        with contextlib.suppress(CephraError):
            fleet.publish(run.hosts, "cephra_node.withdraw", order=run.order)
            store.journal.remove(run)


def start_osds(fleet: Fleet, store: Store) -> None:
    """Those that a failure test may have stopped. Returns once Ceph has them up."""
    for stopped in store.journal.of(StoppedOsds):
        _start(fleet, stopped)
        store.journal.remove(stopped)


def restore(fleet: Fleet, store: Store) -> list[str]:
    """Undo the journal's entries, and return warnings. An entry that cannot be undone stays for the next command."""
    journal, problems, silent = store.journal, list[str](), set[str]()

    def on_each(hosts: Collection[str], function: str, deadline: float, arguments: Mapping[str, object]) -> None:
        """Nobody waits twice for the same silent host."""
        skipped = [f"{host} does not answer" for host in hosts if host in silent]
        answers = fleet.try_call([host for host in hosts if host not in silent], function, arguments, deadline)
        silent.update(answers.silent)
        if faults := answers.problems() + skipped:
            raise Problems(faults)

    def undo(entry: Entry, how: Callable[..., None], *arguments: object, risk: str = "") -> None:
        try:
            how(*arguments)
            journal.remove(entry)
        except CephraError as error:
            problems.append(risk + "; ".join(problems_of(error)))

    for load in journal.of(Load):
        undo(load, on_each, load.hosts, "cephra_load.halt", fleet.patience, {})
    for stopped in journal.of(StoppedOsds):
        undo(stopped, _start, fleet, stopped, risk=f"{', '.join(stopped.names)} may still be stopped: ")
    is_idle = not problems
    for held in journal.of(ClusterSettings):
        undo(held, on_each, [held.admin], "cephra_cluster.release", SETTINGS_S, {"fsid": held.fsid})
    for tuned in journal.of(ReadAhead):
        undo(tuned, on_each, tuned.drive_ids, "cephra_node.read_ahead", SETTINGS_S, {"drive_ids": tuned.drive_ids})
    warnings: list[str] = []
    if is_idle:
        for data in journal.of(ToolData):
            undo(data, _remove, fleet, data, warnings)
    if not problems:
        return warnings
    said = "; ".join(dict.fromkeys(problems))
    return [*warnings, f"Not all that the test changed is put back ({said}). orch.abort or the next command does it."]


def record_what_is_left(recorder: Recorder, store: Store) -> None:
    """As a run ends: what is still not as it was found."""
    left = list(dict.fromkeys(map(str, store.journal.of_tests())))
    if left or recorder.noted("not_restored"):
        recorder.update(not_restored=left)


def _start(fleet: Fleet, stopped: StoppedOsds) -> None:
    minion, names = stopped.minion, stopped.names
    fleet.call([minion], stopped.repair, UP_S, fsid=stopped.fsid, names=names)
    if stopped.marked_out:
        fleet.call([stopped.admin], "cephra_cluster.mark_osds", fsid=stopped.fsid, names=names, out=False)

    def absent() -> str:
        return ", ".join(name for name in _down(fleet, stopped.admin, stopped.fsid) if name in names)

    if left := wait_until(absent, UP_S, follows_progress=True):
        raise CephraError(f"{minion}: {left} did not come up again. See `cephadm logs --name {names[0]}` there")


def _remove(fleet: Fleet, data: ToolData, warnings: list[str]) -> None:
    """Remove a tool's data. What others put among it stays, and is named in `warnings`."""
    if down := [name for name in _down(fleet, data.admin, data.fsid) if name not in data.retired_osds]:
        raise CephraError(f"its objects stay while {', '.join(down)} is down, as removing them could hang")
    problems: list[str] = []
    for chore in drivers.named(data.tool).removal(data.pool, [data.client, *data.other_clients]):
        if problems and not chore.even_after_failure:
            continue
        hosts, cluster = ([data.admin], {"fsid": data.fsid}) if chore.role else (list(chore.clients), {})
        try:
            answers = fleet.call(hosts, chore.function, chore.deadline_s, **cluster, **chore.arguments)
        except CephraError as error:
            problems += problems_of(error)
        else:
            warnings += chore.warnings(answers)
    if problems:
        raise Problems(problems)


def _down(fleet: Fleet, admin: str, fsid: str) -> list[str]:
    (lives,) = fleet.call([admin], "cephra_cluster.osd_lives", fsid=fsid).values()
    return [name for name, life in lives.items() if life is None]
