"""Does the steps of orch.prepare and orch.cluster from within another step."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from cephra.run.baselines import preconditioning
from cephra.run.cluster import check, converge, restart, wipe
from cephra.run.session import Session
from cephra.run.steps import BUILDING

RUNNERS = {
    "cephra.wipe": wipe.wipe,
    "cephra.resurvey": check.resurvey,
    "cephra.precondition": preconditioning.before_osds,
    "cephra.restart": restart.restart,
    "cephra.verify": check.verify,
}


class Step(NamedTuple):
    title: str
    action: str
    """The runner, or the SLS that minions apply."""
    role: str | None = None
    """Of the minions that apply the SLS."""


STEPS = (
    Step("packages, time and tuning", "cephra.node", "all"),
    Step("drives in detail", "cephra.resurvey"),
    Step("paths", "cephra.node.paths", "all"),
    Step("clocks and ports", "cephra.verify"),
    Step("access for cephadm", "cephra.ceph.access", "cluster"),
    Step("bootstrap, hosts and monitors", "cephra.ceph.cluster", "admin"),
    Step("wipe for OSDs", "cephra.wipe"),
    Step("drives", "cephra.drives", "osd"),
    Step("volumes", "cephra.resurvey"),
    Step("preconditioning", "cephra.precondition"),
    Step("links", "cephra.drives.links", "osd"),
    Step("OSDs", "cephra.ceph.osds", "admin"),
    Step("OSD numbers", "cephra.resurvey"),
    Step("options of each OSD", "cephra.ceph.options", "admin"),
    Step("restarts", "cephra.restart"),
    Step("pools, key and health", "cephra.ceph.storage", "admin"),
    Step("load hosts", "cephra.client", "client"),
)
"""Those of orch/prepare.sls and orch/cluster.sls. A test fails if the two lists differ."""


def converge_on(session: Session, label: str, only: Collection[str] | None = None) -> None:
    """`only` names the runners and SLS files of the steps to do, which keep their order."""
    for title, action, role in STEPS:
        if (only is None or action in only) and not (action in BUILDING and session.resolved.settings.is_existing):
            session.progress.doing(f"{label}: {title}")
            outcome = converge.apply(session, role, action) if role else RUNNERS[action](session)
            session.warnings += [warning for warning in outcome.warnings if warning not in session.warnings]
