"""The last stage of an orchestration."""

from __future__ import annotations

from cephra.report import run_text
from cephra.run import closing, record
from cephra.run.session import Outcome, Session


def report(session: Session) -> Outcome:
    """Close this orchestration's run and show it; without one, show the latest."""
    warnings: list[str] = []
    if session.recorder:
        run, warnings = closing.close(session)
    elif len(session.steps) > 1:
        return Outcome("nothing was measured")
    else:
        run = record.find(session.runs, "latest")
    text = [*run_text.lines(run.as_json()), "", f"The run is in {run.folder}"]
    return Outcome(f"run {run.id}", warnings=warnings, details=text)
