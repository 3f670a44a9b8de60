"""The last step of an orchestration: it judges the run, closes it and shows it."""

from __future__ import annotations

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
from cephra.results.run import Run
from cephra.run import recording
from cephra.run.context import Command, Measuring
from cephra.run.steps import Outcome
from cephra.verdicts import hardware_verdict, thresholds


def report(context: Command) -> Outcome:
    """Finish the command's own run. If the command has not touched the cluster, show the latest run."""
    if isinstance(context, Measuring):
        return _finish(context)
    if context.resources.control:
        return Outcome("nothing was measured")
    return _show(record.find(context.runs, "latest"), context.test)


def _finish(context: Measuring) -> Outcome:
    failures = _judge(context)
    run = recording.close_run(context)
    failures += caveats.left_changed(run.old_head())
    outcome = _show(run, is_dry_run=False)
    link = recording.dashboard_link(context, until=context.clock.time())
    if link:
        outcome.details.append(f"In Grafana: {link}")
    outcome.failure = "\n".join(failures) or None
    return outcome


def _judge(context: Measuring) -> list[str]:
    """Store the run's verdict in it. Returns the lines that say why it fails, if it does."""
    recorder = context.recorder
    settings = context.plan.settings
    if context.is_acceptance:
        verdict = hardware_verdict.judge(Analysis(recorder.run), settings.accept.budget)
        recorder.set_accepted(verdict)
        if verdict["passed"]:
            return []
        reasons = [*verdict["parts"], *verdict["unfinished"]]
        return [why.verdict(verdict), *(f"  {reason}" for reason in reasons)]
    if "cephra.benchmark" in recorder.head.measured:
        judged = thresholds.judge(Analysis(recorder.run), settings.acceptance, context.runs)
        recorder.set_acceptance(judged)
        return list(_not_met(judged))
    return []


def _show(run: Run, is_dry_run: bool) -> Outcome:
    """Write a run's report, and give its summary for the terminal."""
    from cephra.report.html.page import Page

    page = Page(run)
    path = run.folder / record.PAGE if is_dry_run else page.write()
    lines = [*_summary(page.analysis(), is_dry_run), "", f"The run is in {run.folder}", f"Its report is {path}"]
    return Outcome(f"run {run.id}", details=lines)


def causes(run: Run) -> list[str]:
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
