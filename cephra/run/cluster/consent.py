"""Load beside other clients needs the site's consent, and stops if the cluster's health worsens."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.english import some_of
from cephra.errors import CephraError
from cephra.node.ceph.sharing import Sharing
from cephra.node.functions import cephra_cluster
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.results.validation import require_type
from cephra.run.context import Checked
from cephra.run.measure.health_watch import ERROR, HealthWatch
from cephra.units import format_time, size_text

SHARING_S = 600


class LoadStopped(CephraError):
    """The load would harm other clients. Nothing more is tried."""


def is_given(settings: Settings) -> bool:
    """Tell whether the site allows load beside other clients."""
    return "load" in settings.existing.allow


def is_shared(settings: Settings) -> bool:
    """Tell whether others may depend on the cluster. If cephra has it to itself, it waits a fault out and retries."""
    return settings.is_existing or is_given(settings)


def allow_lines(settings: Settings, *names: str) -> str:
    """Give the lines for the site that add these names to `existing.allow`, and keep what it has."""
    allowed = ", ".join([*settings.existing.allow, *names])
    return f"      existing:\n        allow: [{allowed}]"


def explain_how_to_give(settings: Settings) -> str:
    return f"To allow it, put this into the site, under cephra:\n{allow_lines(settings, 'load')}"


def require_for_steps(context: Checked) -> None:
    """Refuse if a later step would put load on a cluster that has other clients, unless the site allows it."""
    if context.is_acceptance:
        seconds = context.plan.settings.accept.budget
    else:
        seconds = sum(action.load_s(context.plan, context.survey) for action in context.actions_to_check)
    if seconds:
        require(context, seconds)


def require(context: Checked, seconds: float) -> None:
    """Refuse so many seconds of load on a cluster that has other clients, unless the site allows it."""
    settings = context.plan.settings
    if is_given(settings):
        _refuse_health_errors(context)
        return
    signs = []
    if settings.uses_endpoint:
        signs.append("the gateways of cephra.s3_endpoint serve whoever else has a key")
    if has_cluster(context.survey):
        signs += _describe_others_pools(_read_sharing(context))
    if signs:
        raise CephraError(
            f"The cluster has other clients: {', and '.join(signs)}. cephra would put it under full load for about "
            f"{format_time(seconds)}, which slows them down. {explain_how_to_give(settings)}"
        )


def stop_for_health(worse: Sequence[str]) -> LoadStopped:
    """Make the error for health checks that have appeared or worsened under load."""
    return LoadStopped(
        f"The cluster's health has worsened, so cephra stopped its load: {'; '.join(worse)}. See `ceph health detail`"
    )


def stop_for_clients(settings: Settings, pools: Sequence[str]) -> LoadStopped:
    """Make the error for other clients that have appeared in these pools, where the site has given no consent."""
    return LoadStopped(
        f"Other clients have begun to use the cluster (in {some_of(pools)}), so cephra stopped its load. "
        f"{explain_how_to_give(settings)}"
    )


class HealthBetweenLoads:
    """Watches a shared cluster's health during the baselines, whose loads are short and have no observer of Ceph."""

    def __init__(self, context: Checked) -> None:
        self._context = context
        self._watch = HealthWatch()
        self.is_needed = is_shared(context.plan.settings) and has_cluster(context.survey)

    def require(self) -> None:
        """Raise if the health is worse than at the first call."""
        if not self.is_needed:
            return
        health = _read_sharing(self._context)["health"]
        worse = self._watch.what_is_worse(health, self._context.clock.time())
        if worse:
            raise stop_for_health(worse)


def _describe_others_pools(sharing: Sharing) -> list[str]:
    pools = sharing["pools"]
    if not pools:
        return []
    busiest_first = sorted(pools, key=lambda pool: (-pool["iops"], -pool["stored_bytes"]))
    names = some_of([pool["name"] for pool in busiest_first])
    stored = sum(pool["stored_bytes"] for pool in pools)
    iops = sum(pool["iops"] for pool in pools)
    activity = f"{iops:,.0f} IOPS now" if iops else "idle at this moment"
    return [f"pools that are not cephra's are in use ({names}: {size_text(stored)}, {activity})"]


def _refuse_health_errors(context: Checked) -> None:
    """Refuse load on a cluster of cephra's that is at HEALTH_ERR. For an existing one, the survey has done so."""
    if context.survey.cluster or not has_cluster(context.survey):
        return
    health = _read_sharing(context)["health"]
    errors = [f"{code}: {check['message']}" for code, check in health.items() if check["severity"] == ERROR]
    if errors:
        raise CephraError(f"The cluster is at {ERROR}, and cephra adds no load to that: {'; '.join(errors)}")


def has_cluster(survey: Survey) -> bool:
    """Tell whether a running cluster answered the survey."""
    if survey.cluster:
        return True
    return survey.ceph is not None and survey.ceph["source"] == "cluster"


def _read_sharing(context: Checked) -> Sharing:
    admin = context.survey.admin
    return require_type(context.fleet.call_one(admin, cephra_cluster.sharing(context.fsid), SHARING_S), Sharing, admin)
