"""Ends whatever orchestration is at work on the cluster, and puts back what a run left."""

from __future__ import annotations

import contextlib
import os
import signal

from cephra.errors import CephraError
from cephra.master.journal import StateRun
from cephra.master.store import Busy, Store
from cephra.run import resume
from cephra.run.session import Outcome, Session
from cephra.run.studies import experiment
from cephra.tools.command import wait_until

ORDERLY_S = 180


def abort(session: Session) -> Outcome:
    store = session.store
    holder = store.holder() if _is_busy(store) else None
    changes: dict[str, object] = {"stopped": holder} if holder else {}
    changes |= {"withdrawn": runs[-1].hosts} if (runs := store.journal.of(StateRun)) else {}
    changes |= {"restored": store.journal.minions()} if store.journal.of_tests() else {}
    changes |= {"experiment": variant.name} if (variant := store.journal.variant()) else {}
    if session.test:
        return Outcome("would stop the run and restore the cluster" if changes else "nothing to abort", changes)
    if holder:
        session.progress.doing("waiting for the run to stop")
        for number in (signal.SIGTERM, signal.SIGKILL):
            if _is_busy(store) and store.holder() == holder:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(holder, number)
                wait_until(lambda: "busy" if _is_busy(store) else None, ORDERLY_S, 0.2)
    if warnings := session.take_over():
        raise CephraError(warnings[0])
    if store.journal.variant():
        experiment.give_back(session)
    if aborted := resume.give_up(session.runs, (store.survey() or store.identity()).fsid):
        changes["aborted"] = aborted
    what = f"run {', '.join(aborted)} is aborted; " if aborted else ""
    # Going back from a variant may have made pools or OSDs anew, so then only the settings are as before.
    cluster = "has the site's settings again" if variant else "is as before"
    return Outcome(f"{what}no load runs, and the cluster {cluster}" if changes else "nothing to abort", changes)


def _is_busy(store: Store) -> bool:
    try:
        store.lock().close()
    except Busy:
        return True
    return False
