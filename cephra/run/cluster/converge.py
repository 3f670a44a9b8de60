"""Applies states on the minions of a role, and boils their returns down to what changed or went wrong."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Collection, Mapping

from cephra.english import counted
from cephra.errors import Problems
from cephra.master.fleet import PROGRESS, QUEUE, Answers
from cephra.master.journal import StateRun
from cephra.master.pillar import FORWARDED, settings_in
from cephra.plan.experiments import changeover
from cephra.plan.experiments.changeover import Need
from cephra.ra.keys import folded
from cephra.ra.tree import map_in
from cephra.run import restore
from cephra.run.context import Measuring
from cephra.run.session import Outcome, Session

SPARE_S = 600
log = logging.getLogger(__name__)
OPTIONS = "cephra options"
"""The id of the state that sets Ceph's options."""


def apply(
    session: Session, role: str, sls: str, test: bool = False, may_be_pending: str | None = None, **extra: str
) -> Outcome:
    """Apply `sls`; only as a dry run if `test` or the session says so. `extra` joins the forwarded pillar.

    The state with the id `may_be_pending` counts only if it fails.
    """
    test = test or session.test
    with restore.borrowing_options(session.store, session.survey, role == "admin" and not test):
        answers = _ask(session, session.survey.hosts(role), sls, test, extra)
        if answers.silent and role == "admin":
            raise Problems(answers.problems())
    problems = [f"{minion}: {fault}" for minion, fault in answers.silent.items()]
    outcome = Outcome("")
    pending: dict[str, list[str]] = {}
    for minion, states in sorted({**answers.returned, **answers.failed}.items()):
        if not isinstance(states, dict) or not states:
            problems.append(f"{minion}: {_first_lines(states) or f'{sls} returned nothing'}")
            continue
        for state in sorted(states.values(), key=lambda state: state.get("__run_num__", 0)):
            name, comment = state.get("__id__", ""), _first_lines(state.get("comment"))
            log.debug("%s: state `%s` took %.2f s", minion, name, state.get("duration", 0) / 1000)
            for text, (count, seconds) in state.get("commands", {}).items():
                log.debug("%s:   `%s` ran %s and took %.2f s", minion, text, counted(count, "time"), seconds)
            outcome.warnings += [f"{minion}: {warning}" for warning in state.get("warnings", [])]
            if isinstance(getattr(session, "context", session), Measuring):
                for deviation in state.get("deviations", []):
                    session.recorder.deviate(deviation)
            if state["result"] is False:
                if not comment.startswith("One or more requisite failed"):
                    problems.append(f"{minion}: {name}: {comment}")
            elif name != may_be_pending and (state["changes"] or state["result"] is None):
                outcome.changes.setdefault(minion, {})[name] = state["changes"] or comment
                pending.setdefault(comment.splitlines()[0] if comment else name, []).append(minion)
    if problems:
        raise Problems(problems)
    outcome.hosts_changed = bool(outcome.changes) and not test
    if test:
        outcome.details = [f"{_named(minions)}: {what}" for what, minions in pending.items()]
        options = [key.split() for own in outcome.changes.values() for key in map_in(own.get(OPTIONS))]
        outcome.needs_restart = any(changeover.for_option(*each) >= Need.RESTART for each in options if len(each) == 2)
    count = sum(map(len, outcome.changes.values()))
    changed = f"{counted(count, 'state')} {'would change' if test else 'changed'} on {_named(outcome.changes)}"
    outcome.comment = changed if count else "no change"
    return outcome


def _ask(session: Session, hosts: list[str], sls: str, test: bool, extra: Mapping[str, str]) -> Answers:
    """A state run that is given up, for Ctrl-C or a deadline, does not go on behind the next command's back."""
    order = uuid.uuid4().hex
    arguments = {"mods": sls, "test": test, "queue": QUEUE, "pillar": forwarded(order=order, **extra)}
    if session.fleet.saltenv:
        arguments["saltenv"] = session.fleet.saltenv

    def listen(tag: str, minion: str, data: Mapping[str, object]) -> None:
        if tag == PROGRESS:
            session.progress.doing(str(data.get("text")))

    deadline = 2 * session.resolved.settings.cephadm.deadline + SPARE_S
    session.store.journal.write(run := StateRun(order, hosts))
    try:
        answers = session.fleet.try_call(hosts, "state.apply", arguments, deadline, listen)
        if not answers.silent:
            session.store.journal.remove(run)
        return answers
    finally:
        restore.withdraw(session.fleet, session.store)


def forwarded(**extra: str) -> dict[str, object]:
    """The pillar of a job. It has no settings, as every minion can read a job's arguments."""
    return {FORWARDED: {"frozen": True, **extra}}


def overrides(session: Session) -> dict[str, object]:
    """What `pillar=` gave, without the logins."""
    given = map_in(settings_in(session.pillar))
    return {key: value for key, value in given.items() if folded(key) not in ("influxdb", "grafana")}


def _named(minions: Collection[str]) -> str:
    return ", ".join(minions) if len(minions) <= 4 else f"{len(minions)} hosts"


def _first_lines(text: object) -> str:
    """Without the listing of a template, and of a traceback only the last line."""
    joined = "\n".join(map(str, text)) if isinstance(text, list) else str(text or "")
    said, _, traceback = joined.partition("\n\n---\n")[0].partition("Traceback (most recent call last)")
    return " ".join([said.strip(), *traceback.strip().splitlines()[-1:]]).strip()
