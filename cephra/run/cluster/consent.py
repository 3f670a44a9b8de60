"""Load beside other clients needs the site's consent, and stops if the cluster's health worsens."""

from __future__ import annotations

import time
from collections.abc import Sequence

from cephra.english import some_of
from cephra.errors import CephraError
from cephra.node.ceph.sharing import Sharing
from cephra.plan.build import Plan
from cephra.plan.loads import duration
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.results.validation import checked
from cephra.run.measure.health_watch import ERROR, HealthWatch
from cephra.run.session import Session
from cephra.run.steps import Step, estimate
from cephra.units import size_text, time_text


class LoadStopped(CephraError):
    """The load would harm other clients. Nothing more is tried."""


def is_given(settings: Settings) -> bool:
    return "load" in settings.existing.allow


def is_shared(settings: Settings) -> bool:
    """Whether others may depend on the cluster. If cephra has it to itself, it waits a fault out and tries again."""
    return settings.is_existing or is_given(settings)


def how_to_give(settings: Settings) -> str:
    """The lines to paste. They keep what the site allows already."""
    names = ", ".join([*settings.existing.allow, "load"])
    return f"To allow it, put this into the site, under cephra:\n      existing:\n        allow: [{names}]"


def require_for_steps(session: Session, plan: Plan, survey: Survey) -> None:
    """Refuse if a step of this orchestration would put load on a cluster that has other clients."""
    seconds = 0.0
    if session.must_check("cephra.benchmark"):
        # A time budget does not cut the writing of test data short.
        seconds += max(duration.workloads_s(plan), duration.data_s(plan))
    if session.must_check("cephra.network_baseline"):
        seconds += plan.network_baseline_s
    if session.must_check("cephra.osd_baseline") and plan.settings.baseline.osds:
        seconds += estimate(Step("osds", "each OSD by itself", "cephra.osd_baseline"), plan, survey)
    if session.is_accepting:
        seconds = plan.settings.accept.budget
    if seconds:
        require(session, plan, survey, seconds)


def require(session: Session, plan: Plan, survey: Survey, seconds: float) -> None:
    """Refuse `seconds` of load on a cluster that has other clients, unless the site allows it."""
    settings = plan.settings
    if is_given(settings):
        _refuse_health_errors(session, survey)
        return
    signs = []
    if settings.s3_endpoint and settings.uses("s3"):
        signs.append("the gateways of cephra.s3_endpoint serve whoever else has a key")
    pools = _ask(session, survey)["pools"] if _has_cluster(survey) else []
    if pools:
        busiest = sorted(pools, key=lambda pool: (-pool["iops"], -pool["stored_bytes"]))
        names = some_of([pool["name"] for pool in busiest])
        stored, iops = sum(pool["stored_bytes"] for pool in pools), sum(pool["iops"] for pool in pools)
        activity = f"{iops:,.0f} IOPS now" if iops else "idle at this moment"
        signs.append(f"pools that are not cephra's are in use ({names}: {size_text(stored)}, {activity})")
    if signs:
        raise CephraError(
            f"The cluster has other clients: {', and '.join(signs)}. cephra would put it under full load for about "
            f"{time_text(seconds)}, which slows them down. {how_to_give(settings)}"
        )


def _refuse_health_errors(session: Session, survey: Survey) -> None:
    """For a cluster that cephra built. The survey of an existing one has refused them already."""
    if survey.cluster or not _has_cluster(survey):
        return
    health = _ask(session, survey)["health"]
    errors = [f"{code}: {check['message']}" for code, check in health.items() if check["severity"] == ERROR]
    if errors:
        raise CephraError(f"The cluster is at {ERROR}, and cephra adds no load to that: {'; '.join(errors)}")


def stop_for_health(worse: Sequence[str]) -> LoadStopped:
    return LoadStopped(
        f"The cluster's health has worsened, so cephra stopped its load: {'; '.join(worse)}. See `ceph health detail`"
    )


def stop_for_clients(settings: Settings, pools: Sequence[str]) -> LoadStopped:
    return LoadStopped(
        f"Other clients have begun to use the cluster (in {some_of(pools)}), so cephra stopped its load. "
        f"{how_to_give(settings)}"
    )


class HealthBetweenLoads:
    """For the baselines, whose loads are short and have no observer of the cluster."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._watch = HealthWatch()
        self.is_needed = is_shared(session.plan.settings) and _has_cluster(session.survey)

    def require(self) -> None:
        """Raise if the health is worse than at the first call."""
        if not self.is_needed:
            return
        health = _ask(self._session, self._session.survey)["health"]
        worse = self._watch.what_is_worse(health, time.time())
        if worse:
            raise stop_for_health(worse)


def _has_cluster(survey: Survey) -> bool:
    return bool(survey.cluster or (survey.ceph and survey.ceph["source"] == "cluster"))


def _ask(session: Session, survey: Survey) -> Sharing:
    answers = session.fleet.call([survey.admin], "cephra_cluster.sharing", 600, fsid=survey.fsid)
    return checked(answers[survey.admin], Sharing, survey.admin)
