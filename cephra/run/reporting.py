"""The last stage of an orchestration."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from cephra import files
from cephra.diagnosis import caveats
from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.report.sections import why
from cephra.report.text import accept_text, diagnosis_text, run_text
from cephra.results import record
from cephra.results.folder import Acceptance
from cephra.run import closing
from cephra.run.session import Outcome, Session
from cephra.verdicts import hardware_verdict, thresholds


def report(session: Session) -> Outcome:
    """Close this orchestration's run, judge it and show it; without one, show the latest."""
    from cephra.report.html.page import Page

    warnings: list[str] = []
    failures: list[str] = []
    if session.recorder:
        if session.is_accepting:
            verdict = hardware_verdict.judge(Analysis(session.recorder), session.plan.settings.accept.budget)
            session.recorder.update(accepted=verdict)
            said = (why.verdict(verdict), *(f"  {line}" for line in (*verdict["parts"], *verdict["unfinished"])))
            failures += () if verdict["passed"] else said
        elif session.has("cephra.benchmark"):
            judged = thresholds.judge(Analysis(session.recorder), session.plan.settings.acceptance, session.runs)
            session.recorder.update(acceptance=judged)
            failures += _not_met(judged)
        run, warnings = closing.close(session)
        failures += caveats.left_changed(run.head())
    elif len(session.steps) > 1:
        return Outcome("nothing was measured")
    else:
        run = record.find(session.runs, "latest")
    page = Page(run)
    path = run.folder / record.PAGE if session.test else page.write()
    text = [*_summary(page.analysis(), session.test), "", f"The run is in {run.folder}", f"Its report is {path}"]
    if len(session.steps) > 1 and (link := session.dashboard(until=time.time())):
        text.append(f"In Grafana: {link}")
    return Outcome(f"run {run.id}", warnings=warnings, details=text, failure="\n".join(failures) or None)


def causes(run: record.Run) -> list[str]:
    """What holds a run back, costliest first."""
    return list(dict.fromkeys(finding["cause"] for finding in Analysis(run).diagnosis["findings"]))


def _summary(analysis: Analysis, is_dry: bool) -> list[str]:
    if "accepted" not in analysis.run:
        return [
            *run_text.lines(analysis.run),
            *(() if analysis.has_variants else diagnosis_text.in_short(analysis)),
        ]
    text = accept_text.lines(analysis)
    if not is_dry:
        files.write_text(Path(analysis.run["folder"], accept_text.PAGE), "\n".join([*text, ""]))
    return text


def _not_met(judged: Sequence[Acceptance]) -> Iterator[str]:
    for verdict, heading in ((thresholds.MISSED, "The run missed {}:"), (thresholds.UNJUDGED, "{} cannot be judged:")):
        if lines := [f"  {each['text']}" for each in judged if each["verdict"] == verdict]:
            yield from (heading.format(counted(len(lines), "threshold")), *lines)
