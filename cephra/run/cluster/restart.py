"""Restarts the OSDs whose options changed.

That goes a host at a time, each time from a clean cluster. A cluster that cephra built and that holds nothing but test
data has nobody to stay available for, so there all hosts restart side by side.
"""

from __future__ import annotations

from cephra.english import some_of
from cephra.errors import Problems
from cephra.node.functions import cephra_cluster
from cephra.plan.experiments.changeover import RESTART_S
from cephra.run.cluster import converge
from cephra.run.context import Checked
from cephra.run.steps import Outcome
from cephra.tools.command import wait_until

OsdsByHost = dict[str, list[str]]


def restart(context: Checked) -> Outcome:
    if context.test:
        return _preview(context)
    due = _find_stale_osds(context)
    if not due:
        return Outcome("none due", quiet=True)
    if len(due) > 1 and _has_nobody_to_serve(context):
        _restart_together(context, due)
    else:
        _restart_host_by_host(context, due)
    return Outcome(f"restarted the OSDs on {', '.join(due)}", dict(due))


def _preview(context: Checked) -> Outcome:
    """Tell of restarts for options that would change. Those due already are shown by `cephra_ceph.osds_current`."""
    if context.restart_is_pending and context.survey.is_built(context.survey.admin):
        return Outcome("would restart the OSDs whose options change", estimate_s=RESTART_S)
    return Outcome("none due", quiet=True)


def _has_nobody_to_serve(context: Checked) -> bool:
    is_built_by_cephra = context.fsid == context.store.identity().fsid
    return is_built_by_cephra and context.on_admin(cephra_cluster.holds_only_test_data(context.fsid))


def _find_stale_osds(context: Checked) -> OsdsByHost:
    """Find, by minion, the OSDs that have not started since an option of theirs changed."""
    by_hostname = context.on_admin(cephra_cluster.stale_osds(context.fsid))
    stale = {}
    for host in context.survey.hosts("osd"):
        hostname = context.survey.hostname(host)
        if hostname in by_hostname:
            stale[host] = by_hostname[hostname]
    return stale


def _restart_host_by_host(context: Checked, due: OsdsByHost) -> None:
    for host, names in due.items():
        up_since = context.on_admin(cephra_cluster.osd_lives(context.fsid))
        # An OSD that a bad option keeps from starting must be able to get the mended one, so it waits for no health.
        if all(up_since[name] is not None for name in names):
            converge.apply(context, "admin", "cephra.ceph.ready")
        _restart_together(context, {host: names})


def _restart_together(context: Checked, due: OsdsByHost) -> None:
    """Restart these OSDs at once, and wait until Ceph has them up again."""
    cephadm = context.plan.settings.cephadm

    def find_absent() -> OsdsByHost:
        return {host: names for host, names in _find_stale_osds(context).items() if host in due}

    def list_absent() -> str:
        return ", ".join(name for names in find_absent().values() for name in names)

    context.progress.doing(f"restarting the OSDs on {some_of(list(due))}")
    context.fleet.call(list(due), cephra_cluster.restart_osds(context.fsid, due), cephadm.deadline)
    if not wait_until(list_absent, cephadm.stall_s, follows_progress=True, clock=context.clock):
        return
    problems = []
    for host, names in find_absent().items():
        problems.append(f"{host}: {', '.join(names)} did not come up again. See `cephadm logs --name {names[0]}` there")
    if problems:
        raise Problems(problems)
