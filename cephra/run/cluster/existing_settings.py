"""Applies a test's settings to an existing cluster, as far as `existing.allow` permits."""

from __future__ import annotations

from cephra.model.paper import Deviation
from cephra.node.functions import cephra_existing
from cephra.plan import existing
from cephra.plan.minion_pillar import CLIENT
from cephra.run.context import Measuring

APPLY_S = 600
OUTRANKED = "a more specific setting of the cluster outranks it"


def apply_test_settings(context: Measuring) -> float:
    """Set the test's flags and options, and record each option that does not take effect as a deviation.

    This takes the place of holding the cluster still. Returns how many seconds old the cluster's counters can be.
    """
    plan = context.plan
    survey = context.survey
    osds = survey.cluster["osds"] if survey.cluster else []
    call = cephra_existing.apply_test_settings(
        survey.fsid,
        flags="flags" in plan.settings.existing.allow,
        config=plan.config,
        osds=[f"osd.{osd['id']}" for osd in osds],
        client=CLIENT,
    )
    applied = context.fleet.call_one(survey.admin, call, APPLY_S)
    for key, option in applied["options"].items():
        who, name = key.split()
        wanted = plan.config[who][name]
        if option and not all(existing.means_the_same(wanted, value) for value in option["values"]):
            deviation = Deviation(f"ceph.config.{who}.{name}", wanted, ", ".join(option["values"]), OUTRANKED)
            context.recorder.deviate(deviation)
    return applied["lag_s"]
