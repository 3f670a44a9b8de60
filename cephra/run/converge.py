"""Applies states on the minions of a role, and boils their returns down to what changed or went wrong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.errors import Problems
from cephra.ra.keys import folded
from cephra.run.pillar import FORWARDED
from cephra.run.session import Outcome, Session

SPARE_S = 600


def apply(session: Session, role: str, sls: str, test: bool = False) -> Outcome:
    """Apply `sls`; only as a dry run if `test` or the session says so."""
    test = test or session.test
    # Job arguments are public, and no minion needs InfluxDB's login.
    overrides = {key: value for key, value in (session.overrides or {}).items() if folded(key) != "influxdb"}
    arguments = {"mods": sls, "test": test, "queue": True, "pillar": {FORWARDED: {"overrides": overrides}}}

    def listen(tag: str, minion: str, data: Mapping[str, Any]) -> None:
        if tag == "cephra/progress":
            session.progress.doing(str(data.get("text")))

    deadline = 2 * session.plan.settings.cephadm.deadline + SPARE_S
    answers = session.fleet.ask(session.survey.hosts(role), "state.apply", arguments, deadline, listen)
    problems = [f"{minion}: {fault}" for minion, fault in answers.silent.items()]
    outcome = Outcome("")
    for minion, states in sorted({**answers.returned, **answers.failed}.items()):
        if not isinstance(states, dict) or not states:
            problems.append(f"{minion}: {_first_lines(states) or f'{sls} returned nothing'}")
            continue
        for state in sorted(states.values(), key=lambda state: state.get("__run_num__", 0)):
            name, comment = state.get("__id__", ""), _first_lines(state.get("comment"))
            outcome.warnings += [f"{minion}: {warning}" for warning in state.get("warnings", [])]
            if state["result"] is False:
                if not comment.startswith("One or more requisite failed"):
                    problems.append(f"{minion}: {name}: {comment}")
            elif state["changes"] or state["result"] is None:
                outcome.changes.setdefault(minion, {})[name] = state["changes"] or comment
                outcome.details += [f"{minion}: {comment.splitlines()[0] if comment else name}"] if test else []
    if problems:
        raise Problems(problems)
    count, hosts = sum(map(len, outcome.changes.values())), ", ".join(outcome.changes)
    hosts = hosts if len(outcome.changes) <= 4 else f"{len(outcome.changes)} hosts"
    changed = f"{count} state{'s' * (count != 1)} {'would change' if test else 'changed'} on {hosts}"
    outcome.comment = changed if count else "no change"
    return outcome


def _first_lines(text: Any) -> str:
    """Up to the traceback or the listing of a template, where Salt adds one."""
    joined = "\n".join(map(str, text)) if isinstance(text, list) else str(text or "")
    return joined.partition("\n\n---\n")[0].partition("\nTraceback")[0].strip()
