"""Applies every check to a cluster. The result is the key `audit` of `cephra diagnose --json`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from cephra.audit.check import SEVERITIES, Check, Outcome, Seen, Severity, Unseen
from cephra.audit.checks import list_checks
from cephra.audit.cluster import Cluster, NotRecorded
from cephra.masking import mask_text

LONGEST_LINE = 300


class Concern(TypedDict):
    """What one check objects to."""

    check: str
    severity: Severity
    summary: str
    evidence: list[str]
    """The gravest first."""
    where: list[str]
    advice: str
    source: str


class NotChecked(TypedDict):
    """A check that could not be done, or not in full."""

    check: str
    reason: str


class Audit(TypedDict):
    """docs/reference/audit.md describes each key."""

    concerns: list[Concern]
    passed: list[str]
    not_checked: list[NotChecked]
    in_findings: list[str]


def audit_cluster(cluster: Cluster) -> Audit:
    """Apply every check. The gravest concern comes first."""
    audit: Audit = {"concerns": [], "passed": [], "not_checked": [], "in_findings": []}
    for check in list_checks():
        outcomes = _collect_outcomes(check, cluster)
        seen = [outcome for outcome in outcomes if isinstance(outcome, Seen)]
        unseen = [outcome for outcome in outcomes if isinstance(outcome, Unseen)]
        if seen:
            audit["concerns"].append(_build_concern(check, seen))
        if unseen:
            reasons = dict.fromkeys(outcome.reason for outcome in unseen)
            audit["not_checked"].append({"check": check.name, "reason": make_line("; ".join(reasons))})
        if len(outcomes) > len(seen) + len(unseen):
            audit["in_findings"].append(check.name)
        if not outcomes:
            audit["passed"].append(check.name)
    audit["concerns"].sort(key=lambda concern: SEVERITIES.index(concern["severity"]))
    return audit


def _collect_outcomes(check: Check, cluster: Cluster) -> list[Outcome]:
    """Run a check. What it has seen before it runs out of data still counts."""
    outcomes: list[Outcome] = []
    try:
        for outcome in check.look(cluster):
            outcomes.append(outcome)
    except NotRecorded as error:
        outcomes.append(Unseen(str(error)))
    return outcomes


def _build_concern(check: Check, seen: Sequence[Seen]) -> Concern:
    ranked = sorted(seen, key=lambda each: SEVERITIES.index(each.severity))
    return {
        "check": check.name,
        "severity": ranked[0].severity,
        "summary": check.summary,
        "evidence": [make_line(each.evidence) for each in ranked],
        "where": list(dict.fromkeys(place for each in ranked for place in each.where)),
        "advice": check.advice,
        "source": check.source,
    }


def make_line(text: str) -> str:
    """Make one short, printable line without secrets of a text that holds a cluster's own names and messages."""
    printable = "".join(character if character.isprintable() else " " for character in text[: 10 * LONGEST_LINE])
    line = mask_text(printable)
    return line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 3] + "..."
