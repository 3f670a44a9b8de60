"""Does the steps of orch.prepare and orch.cluster from within another step, for an experiment or the tuner."""

from __future__ import annotations

from cephra.run.context import Checked
from cephra.run.steps import CheckedContext, Scope

ORCHESTRATIONS = ("orch.prepare", "orch.cluster")
PLANNED = {"cephra.node", "cephra.ceph.cluster", "cephra.ceph.osds", "cephra.ceph.storage", "cephra.client"}
"""The SLS files that cephra.planned includes: all that must hold before a benchmark."""


def converge(context: CheckedContext, label: str, scope: Scope) -> CheckedContext:
    """Bring the hosts and the cluster to the context's plan, and return the context as the last step left it.

    The steps come from the SLS files, so a step that a site adds there is done for each variant too.
    """
    for step in context.read_steps(ORCHESTRATIONS):
        if step.name == "cephra.check":  # the experiment has done its own
            continue
        if step.action.repeats_for > scope:
            continue
        if step.action.builds and context.resolved.settings.is_existing:
            continue
        context.progress.doing(f"{label}: {step.title}")
        outcome = step.perform(context)
        context.warn(*outcome.warnings)
        context = step.context_after(context, outcome)
    return context


def is_converged(context: Checked) -> bool:
    """Tell whether this command has itself applied all that must hold before a benchmark."""
    return context.applied >= PLANNED
