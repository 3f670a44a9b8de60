"""Whether the drives of a run's OSDs were preconditioned, in sentences for the report's method."""

from __future__ import annotations

from collections import Counter

from cephra.node.inventory.types import Drive
from cephra.plan.survey import Survey
from cephra.units import size_text

UNDONE_BY = {"namespaces": "making namespaces", "mkfs": "Ceph's discard for a new OSD"}


def describe(survey: Survey) -> list[str]:
    """Give one sentence for each state that a drive is in. The sentences name no host and no drive."""
    drives = survey.all_drives()
    if survey.cluster or not drives:
        return ["cephra did not make the OSDs, and cannot tell whether their drives were preconditioned."]
    counts = Counter(map(_describe_state, drives))
    if len(counts) == 1:
        return [f"The drives were {state}." for state in counts]
    sentences = []
    for state, count in counts.most_common():
        verb = "was" if count == 1 else "were"
        sentences.append(f"Of the {len(drives)} drives, {count} {verb} {state}.")
    return sentences


def _describe_state(drive: Drive) -> str:
    if "preconditioning" not in drive:
        return "made into OSDs with no record of preconditioning, so cephra cannot tell whether there was any"
    record = drive["preconditioning"]
    if record is None:
        return "not preconditioned"
    if record["undone_by"]:
        return f"preconditioned, but {UNDONE_BY[record['undone_by']]} undid that"
    if drive["division"] == "namespaces" and not record["every_namespace"]:
        return "preconditioned only in the largest namespace"
    if record["span"] and record["span"] < drive["size"]:
        return f"preconditioned only in part, over a span of {size_text(record['span'])}"
    return "preconditioned: filled twice before the OSDs were made"
