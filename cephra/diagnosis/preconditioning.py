"""Whether the drives of a run's OSDs were preconditioned, in sentences for its method."""

from __future__ import annotations

from collections import Counter

from cephra.node.inventory.types import Drive
from cephra.plan.survey import Survey
from cephra.units import size_text

UNDONE_BY = {"namespaces": "making namespaces", "mkfs": "Ceph's discard for a new OSD"}


def sentences(survey: Survey) -> list[str]:
    """One for each state that a drive is in. They name no host and no drive."""
    drives = survey.all_drives()
    if survey.cluster or not drives:
        return ["cephra did not make the OSDs, and cannot tell whether their drives were preconditioned."]
    counts = Counter(map(_state, drives))
    if len(counts) == 1:
        return [f"The drives were {state}." for state in counts]
    return [
        f"Of the {len(drives)} drives, {count} {'was' if count == 1 else 'were'} {state}."
        for state, count in counts.most_common()
    ]


def _state(drive: Drive) -> str:
    if "preconditioning" not in drive:
        return "made into OSDs with no record of preconditioning, so cephra cannot tell whether there was any"
    done = drive["preconditioning"]
    if done is None:
        return "not preconditioned"
    if done["undone_by"]:
        return f"preconditioned, but {UNDONE_BY[done['undone_by']]} undid that"
    if drive["division"] == "namespaces" and not done["every_namespace"]:
        return "preconditioned only in the largest namespace"
    if done["span"] and done["span"] < drive["size"]:
        return f"preconditioned only in part, over a span of {size_text(done['span'])}"
    return "preconditioned: filled twice before the OSDs were made"
