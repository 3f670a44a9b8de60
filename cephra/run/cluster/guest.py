"""Clusters that cephra did not bootstrap: finding them, and what is done differently there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.master.fleet import Fleet
from cephra.node.inventory.host import short_name
from cephra.node.inventory.types import ExistingCluster
from cephra.plan import existing, roles
from cephra.plan.cluster import options
from cephra.plan.deviation import Deviation
from cephra.plan.minion_pillar import CLIENT
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.results.validation import checked
from cephra.run.cluster import surveying
from cephra.run.session import Session


def fsid_at(fleet: Fleet, admin: str, required: bool) -> str | None:
    """Of the cluster that the admin host has already."""
    surveying.greet(fleet, [admin], problems := list[str]())
    if problems:
        raise Problems(problems)
    found: str | None = fleet.call([admin], "cephra_guest.fsid")[admin]
    if required and not found:
        raise CephraError(
            f"{admin}: has no cluster in /etc/ceph/ceph.conf. For an existing cluster, cephra.roles.admin should be "
            "a host with the label _admin. To build one, give the roles mon and osd"
        )
    return found


def discover(fleet: Fleet, resolved: Resolved, admin: str, fsid: str) -> ExistingCluster:
    wanted = options.applied(resolved, None, []) if resolved.settings.is_existing else {}
    names, rule = {who: list(each) for who, each in wanted.items()}, resolved.settings.existing.crush_rule
    arguments = {"fsid": fsid, "options": names, "client": CLIENT, "rule": rule}
    reply = fleet.call([admin], "cephra_guest.discover", 600, **arguments)[admin]
    return checked(reply, ExistingCluster, f"{admin}: its description of the cluster")


def against_adoption(survey: Survey, cluster: ExistingCluster) -> Iterator[str]:
    """cephra adds to such a cluster, and takes nothing away from it."""

    def names(role: str) -> set[str]:
        return {survey.hostname(host) for host in survey.hosts(role)}

    known = {short_name(name) for name in cluster["hosts"]}
    if absent := roles.in_order(names("cluster") - known):
        yield f"{', '.join(absent)}: not in cluster {survey.fsid}. Add hosts with ceph-salt or `ceph orch host add`"
    if losing := roles.in_order({short_name(name) for name in cluster["monitors"]} - names("mon")):
        yield f"{', '.join(losing)}: has a monitor, which would be removed. Name every such host in cephra.roles.mon"
    planned = {v["osd"] for host in survey.hosts("osd") for drive in survey.drives(host) for v in drive["volumes"]}
    if others := sorted({osd["id"] for osd in cluster["osds"]} - planned):
        yield (
            f"cluster {survey.fsid} has {counted(len(others), 'OSD')} on drives that the site does not select, such as "
            f"osd.{others[0]}. To measure it as it is, give only the roles admin and client"
        )


def arrive(session: Session) -> float:
    """In place of holding the cluster still. Returns how old its counters can be."""
    plan, survey = session.plan, session.survey
    assert survey.cluster and session.recorder
    found = session.fleet.call(
        [survey.admin],
        "cephra_guest.arrive",
        600,
        fsid=survey.fsid,
        flags="flags" in plan.settings.existing.allow,
        config=plan.config,
        osds=[f"osd.{osd['id']}" for osd in survey.cluster["osds"]],
        client=CLIENT,
    )[survey.admin]
    for key, option in found["options"].items():
        who, name = key.split()
        if not all(existing.same(plan.config[who][name], value) for value in option["values"]):
            actual, reason = ", ".join(option["values"]), "a more specific setting of the cluster outranks it"
            session.recorder.deviate(
                asdict(Deviation(f"ceph.config.{who}.{name}", plan.config[who][name], actual, reason))
            )
    return float(found["lag_s"])
