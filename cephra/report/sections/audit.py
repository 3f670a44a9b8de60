"""The audit: what costs the cluster speed or safety, and needs no load to see."""

from __future__ import annotations

import collections

from cephra.audit.audit import Audit, Concern
from cephra.audit.of_run import audit_run
from cephra.blocks import Block, Bullets, Entries, Entry, Heading, Paragraph
from cephra.english import counted
from cephra.report.section import Report, View, section
from cephra.report.sections import causes

LINES_OF_EVIDENCE = 6
"""A terminal shows so many of one concern."""
IN_FULL = 5
"""A terminal gives so many concerns their next step. The others get a line each."""


@section(View.DOCUMENTS | View.DIAGNOSE)
def show_audit(report: Report) -> list[Block]:
    """Give the audit of the cluster as the run left it."""
    if not causes.shows_diagnosis(report):
        return []
    heading = Heading("Audit of the cluster", 2, "audit")
    if report.run.head.cluster is None:
        if report.view is not View.DIAGNOSE:
            return []
        return [heading, Paragraph("Nothing was checked, as the run has no record of the cluster.")]
    audit = audit_run(report.analysis)
    if report.view is View.DIAGNOSE:
        return [heading, *show_briefly(audit)]
    entries = Entries([_make_entry(concern) for concern in audit["concerns"]])
    return [heading, Paragraph(_sum_up(audit)), entries, Bullets(_list_gaps(audit), "soft")]


def show_briefly(audit: Audit) -> list[Block]:
    """Give an audit in about a screenful."""
    concerns = audit["concerns"]
    lines = [_sum_up(audit)]
    for number, concern in enumerate(concerns):
        title = f"{concern['severity'].upper()} {concern['check']}"
        evidence = concern["evidence"]
        if number >= IN_FULL and concern["severity"] == "advice":
            lines.append(f"{title}: {concern['summary']}: {evidence[0]}{_count_rest(evidence, 1)}")
            continue
        shown = evidence[:LINES_OF_EVIDENCE]
        shown[-1] += _count_rest(evidence, LINES_OF_EVIDENCE)
        lines.append(f"{title}: {concern['summary']}")
        lines += [f"    {line}" for line in (*shown, f"Next: {concern['advice']}")]
    return [Paragraph(line) for line in (*lines, *_list_gaps(audit))]


def _count_rest(evidence: list[str], shown: int) -> str:
    return f" (and {len(evidence) - shown:,} more, which --json lists)" if len(evidence) > shown else ""


def _sum_up(audit: Audit) -> str:
    counts = collections.Counter(concern["severity"] for concern in audit["concerns"])
    concerns = counted(len(audit["concerns"]), "concern") if counts else "No concern"
    if counts:
        concerns += f" ({', '.join(f'{severity}: {count}' for severity, count in counts.items())})"
    return f"{concerns}. {counted(len(audit['passed']), 'check')} passed."


def _list_gaps(audit: Audit) -> list[str]:
    """Say what was not checked, with each reason once, and what is left to the findings."""
    checks_by_reason: dict[str, list[str]] = {}
    for gap in audit["not_checked"]:
        checks_by_reason.setdefault(gap["reason"], []).append(gap["check"])
    with_concern = {concern["check"] for concern in audit["concerns"]}
    lines = []
    for reason, checks in checks_by_reason.items():
        names = [f"the rest of {_spell(name)}" if name in with_concern else _spell(name) for name in checks]
        lines.append(f"Not checked: {', '.join(names)} ({reason})")
    if audit["in_findings"]:
        lines.append(f"Left to the findings above: {', '.join(map(_spell, audit['in_findings']))}")
    return lines


def _spell(check: str) -> str:
    return check.replace("_", " ")


def _make_entry(concern: Concern) -> Entry:
    details = [("Evidence", Paragraph(line)) for line in concern["evidence"]]
    details += [("Next", Paragraph(concern["advice"])), ("Source", Paragraph(concern["source"], "soft"))]
    return Entry(concern["summary"], concern["severity"], details, is_fault=concern["severity"] == "critical")
