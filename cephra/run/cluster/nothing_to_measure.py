"""An orchestration that is there to measure must measure something."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.errors import CephraError
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings

NEEDS_CONSENT = ("drive_baseline", "network_baseline", "osd_baseline")
"""On an existing cluster. Each has the same name in `existing.allow` as its step."""


def refuse(actions: Sequence[str], plan: Plan, survey: Survey) -> None:
    """Raise if none of these measuring steps has anything to do."""
    names = [action.removeprefix("cephra.") for action in actions]
    reasons = [_why_idle(name, plan, survey) for name in names]
    if not reasons or not all(reasons):
        return
    message = f"There is nothing to measure: {'; '.join(map(str, reasons))}."
    withheld = [name for name in names if _is_withheld(name, plan.settings)]
    if withheld:
        allowed = ", ".join([*plan.settings.existing.allow, *withheld])
        message += (
            f" Put what you want of this into the site, under cephra:\n      existing:\n        allow: [{allowed}]"
        )
    raise CephraError(message)


def _is_withheld(name: str, settings: Settings) -> bool:
    return settings.is_existing and name in NEEDS_CONSENT and name not in settings.existing.allow


def _why_idle(name: str, plan: Plan, survey: Survey) -> str | None:
    baseline = plan.settings.baseline
    if _is_withheld(name, plan.settings):
        return f"on a cluster that cephra did not build, the {name.replace('_', ' ')} needs {name} in existing.allow"
    if name == "drive_baseline":
        if not baseline.drives.tests:
            return "cephra.baseline.drives.tests is empty"
        return None if survey.all_drives() else "cephra.drives selects no drive"
    if name == "network_baseline":
        if not baseline.network.enabled:
            return "cephra.baseline.network.enabled is false"
        return None if any(plan.network_rounds) else "the network baseline has no path; `cephra plan` lists the hosts"
    if name == "osd_baseline":
        return None if baseline.osds else "cephra.baseline.osds is false"
    return None if plan.points else "cephra.benchmark.workloads is empty"
