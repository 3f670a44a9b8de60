"""Applies states on the minions of a role, and boils their returns down to what changed or went wrong."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from cephra.errors import Problems
from cephra.ra.keys import folded
from cephra.ra.units import counted
from cephra.run.pillar import FORWARDED, settings_in
from cephra.run.session import Outcome, Session

SPARE_S = 600


def apply(session: Session, role: str, sls: str, test: bool = False, **extra: Any) -> Outcome:
    """Apply `sls`; only as a dry run if `test` or the session says so. `extra` joins the forwarded pillar."""
    test = test or session.test
    forwarded = {"overrides": overrides(session), "variant": session.variant, **extra}
    arguments = {"mods": sls, "test": test, "queue": True, "pillar": {FORWARDED: forwarded}}
    if session.fleet.saltenv:
        arguments["saltenv"] = session.fleet.saltenv

    def listen(tag: str, minion: str, data: Mapping[str, Any]) -> None:
        if tag == "cephra/progress":
            session.progress.doing(str(data.get("text")))

    deadline = 2 * session.resolved.settings.cephadm.deadline + SPARE_S
    answers = session.fleet.ask(session.survey.hosts(role), "state.apply", arguments, deadline, listen)
    problems = [f"{minion}: {fault}" for minion, fault in answers.silent.items()]
    outcome = Outcome("")
    pending: dict[str, list[str]] = {}
    for minion, states in sorted({**answers.returned, **answers.failed}.items()):
        if not isinstance(states, dict) or not states:
            problems.append(f"{minion}: {_first_lines(states) or f'{sls} returned nothing'}")
            continue
        for state in sorted(states.values(), key=lambda state: state.get("__run_num__", 0)):
            name, comment = state.get("__id__", ""), _first_lines(state.get("comment"))
            outcome.warnings += [f"{minion}: {warning}" for warning in state.get("warnings", [])]
            if session.recorder:
                for deviation in state.get("deviations", []):
                    session.recorder.deviate(deviation)
            if state["result"] is False:
                if not comment.startswith("One or more requisite failed"):
                    problems.append(f"{minion}: {name}: {comment}")
            elif state["changes"] or state["result"] is None:
                outcome.changes.setdefault(minion, {})[name] = state["changes"] or comment
                pending.setdefault(comment.splitlines()[0] if comment else name, []).append(minion)
    if problems:
        raise Problems(problems)
    session.nodes_changed |= bool(outcome.changes) and not test
    if test:
        outcome.details = [f"{_named(minions)}: {what}" for what, minions in pending.items()]
    count = sum(map(len, outcome.changes.values()))
    changed = f"{counted(count, 'state')} {'would change' if test else 'changed'} on {_named(outcome.changes)}"
    outcome.comment = changed if count else "no change"
    return outcome


def overrides(session: Session) -> dict[str, Any]:
    """What `pillar=` gave, without the logins: job arguments are public."""
    given = settings_in(session.pillar) or {}
    return {key: value for key, value in given.items() if folded(key) not in ("influxdb", "grafana")}


def _named(minions: Collection[str]) -> str:
    return ", ".join(minions) if len(minions) <= 4 else f"{len(minions)} hosts"


def _first_lines(text: Any) -> str:
    """Up to the traceback or the listing of a template, where Salt adds one."""
    joined = "\n".join(map(str, text)) if isinstance(text, list) else str(text or "")
    return joined.partition("\n\n---\n")[0].partition("\nTraceback")[0].strip()
