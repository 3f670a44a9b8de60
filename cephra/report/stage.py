"""The last stage of an orchestration."""

from __future__ import annotations

import time

from cephra.ra.units import counted
from cephra.report import acceptance, run_text
from cephra.report.analysis import Analysis
from cephra.run import closing, record
from cephra.run.session import Outcome, Session


def report(session: Session) -> Outcome:
    """Close this orchestration's run, judge it and show it; without one, show the latest."""
    from cephra.report.page import Page  # its charts take half a second to import

    warnings: list[str] = []
    missed = []
    if session.recorder:
        if session.has("cephra.benchmark"):
            judged = acceptance.judge(Analysis(session.recorder), session.plan.settings.acceptance, session.runs)
            session.recorder.update(acceptance=judged)
            missed = [each["text"] for each in judged if not each["met"]]
        run, warnings = closing.close(session)
    elif len(session.steps) > 1:
        return Outcome("nothing was measured")
    else:
        run = record.find(session.runs, "latest")
    page = run.folder / record.PAGE if session.test else Page(run).write()
    text = [*run_text.lines(run.as_json()), "", f"The run is in {run.folder}", f"Its report is {page}"]
    if len(session.steps) > 1 and (link := session.dashboard(until=time.time())):
        text.append(f"In Grafana: {link}")
    failure = "".join([f"The run missed {counted(len(missed), 'threshold')}:", *(f"\n  {line}" for line in missed)])
    return Outcome(f"run {run.id}", warnings=warnings, details=text, failure=failure if missed else None)
