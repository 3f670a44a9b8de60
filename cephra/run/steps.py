"""The steps of an orchestration: what each is, what it gives back, and how long it may take."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from cephra.plan.build import Plan
from cephra.plan.experiments.changeover import TEARDOWN_S
from cephra.plan.loads import duration
from cephra.plan.survey import Survey

MEASURING = (
    *("cephra.drive_baseline", "cephra.network_baseline", "cephra.osd_baseline"),
    *("cephra.benchmark", "cephra.experiment", "cephra.tune"),
)
CHECKING = ("cephra.check", "cephra.resurvey", "cephra.verify")
BUILDING = (
    *(f"cephra.ceph.{part}" for part in ("access", "cluster", "osds", "options")),
    *("cephra.drives", "cephra.precondition", "cephra.drives.links", "cephra.restart"),
)
"""Passed over on an existing cluster."""
STEP_S = 1
"""A rough time for a step that no plan can foretell."""
WITHOUT_PLAN_S = {"cephra.clean": duration.POOLS_S, "cephra.teardown": TEARDOWN_S}


@dataclass(frozen=True)
class Step:
    stage: str
    title: str
    action: str
    """The runner, or the SLS that minions apply."""


@dataclass
class Outcome:
    comment: str
    changes: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    """Lines that follow the comment in the summary."""
    quiet: bool = False
    """Not worth a line of progress."""
    failure: str | None = None
    """The step did its work, but what it found must fail the orchestration."""
    estimate_s: float | None = None
    """In a dry run, of a step that knows better than `estimate`."""


def estimate(step: Step, plan: Plan, survey: Survey) -> float:
    bare = any(survey.new_drives(host) for host in survey.hosts("osd"))
    if survey.cluster and step.action in BUILDING:
        return 0
    built = survey.is_built(survey.admin)
    return {
        "cephra.check": 4 * STEP_S,  # with the start of salt-run
        "cephra.drive_baseline": duration.drives_s(plan) if bare else 0,
        "cephra.network_baseline": plan.network_baseline_s,
        "cephra.osd_baseline": 3 * STEP_S * max(plan.shape.drives) * plan.layout.osds_per_drive,
        "cephra.benchmark": 2 * STEP_S + duration.workloads_s(plan, with_images=bare),
        "cephra.ceph.cluster": STEP_S if built else duration.BOOTSTRAP_S,
        "cephra.ceph.osds": duration.osds_s(plan) if bare else STEP_S,
        "cephra.ceph.storage": duration.POOLS_S if bare else STEP_S,
        "cephra.node": STEP_S * (1 if built else 3),
        "cephra.resurvey": STEP_S if bare else 0,
        "cephra.precondition": 0,
        "cephra.report": 2 * STEP_S,
        **dict.fromkeys(("cephra.wipe", "cephra.monitoring", "cephra.restart", "cephra.fit_budget"), 0),
    }.get(step.action, STEP_S)
