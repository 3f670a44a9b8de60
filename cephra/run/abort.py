"""Ends whatever orchestration is at work on the cluster, and puts back what a run left."""

from __future__ import annotations

import contextlib
import os
import signal

from cephra.errors import CephraError
from cephra.master.journal import StateRun
from cephra.master.store import Busy, Store
from cephra.run import connecting, resume
from cephra.run.context import Command
from cephra.run.steps import Outcome
from cephra.run.studies import experiment

ORDERLY_END_S = 180
"""How long the other orchestration gets to restore the cluster itself, before it is killed."""
POLL_S = 0.2


def abort(command: Command) -> Outcome:
    store = command.store
    holder = store.holder() if _is_locked(store) else None
    changes = _list_changes(store, holder)
    if command.test:
        return Outcome("would stop the run and restore the cluster" if changes else "nothing to abort", changes)

    if holder:
        _stop_process(command, holder)
    control = connecting.lock_cluster(command)
    not_undone = connecting.undo_leftovers(command, control)
    if not_undone:
        raise CephraError(not_undone[0])
    if store.journal.variant():
        experiment.give_back(command)
    fsid = (store.survey() or store.identity()).fsid
    aborted = resume.abort_unfinished(command.runs, fsid, command.clock.time())
    if aborted:
        changes["aborted"] = aborted

    if not changes:
        return Outcome("nothing to abort")
    # Going back from a variant may have made pools or OSDs anew, so then only the settings are as before.
    state = "has the site's settings again" if "experiment" in changes else "is as before"
    comment = f"no load runs, and the cluster {state}"
    if aborted:
        comment = f"run {', '.join(aborted)} is aborted; {comment}"
    return Outcome(comment, changes)


def _list_changes(store: Store, holder: int | None) -> dict[str, object]:
    """List what there is to stop and to undo, as the changes of the state."""
    changes: dict[str, object] = {}
    if holder:
        changes["stopped"] = holder
    state_runs = store.journal.of(StateRun)
    if state_runs:
        changes["withdrawn"] = state_runs[-1].hosts
    if store.journal.test_changes():
        changes["restored"] = store.journal.minions()
    variant = store.journal.variant()
    if variant:
        changes["experiment"] = variant.name
    return changes


def _stop_process(command: Command, holder: int) -> None:
    """End the process that has the cluster's lock: in good order if it will, and else by force."""
    store = command.store
    command.progress.doing("waiting for the run to stop")
    for number in (signal.SIGTERM, signal.SIGKILL):
        if not _is_locked(store) or store.holder() != holder:
            return
        with contextlib.suppress(ProcessLookupError):
            os.kill(holder, number)
        deadline = command.clock.monotonic() + ORDERLY_END_S
        while _is_locked(store) and command.clock.monotonic() < deadline:
            command.clock.sleep(POLL_S)


def _is_locked(store: Store) -> bool:
    try:
        store.lock().close()
    except Busy:
        return True
    return False
