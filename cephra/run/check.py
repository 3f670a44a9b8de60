"""The first stage: settle the settings, survey the hosts, and list everything that stands in the way."""

from __future__ import annotations

from dataclasses import replace

from cephra.errors import CephraError, Problems
from cephra.plan import advice, build, existing, fitness, roles
from cephra.plan.share import CLIENT
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.ra.units import counted
from cephra.run import guest, pillar, record, surveying
from cephra.run.session import Outcome, Session


def begin(session: Session, problems: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Settle the settings and find the cluster. Returns the minions of each role, and warnings."""
    session.resolved = resolved = pillar.on_master(session.opts, session.pillar)
    settings, members = resolved.settings, dict[str, list[str]]()
    problems += [*fitness.of_site(settings), *fitness.of_monitoring(settings)]

    def locate() -> str | None:
        try:
            members.update(pillar.members(session.opts, settings.roles, settings.existing.hosts))
        except Problems as unassigned:
            raise Problems(problems + unassigned.problems) from None
        if settings.is_existing or settings.cephadm.adopt:
            return guest.fsid_at(session.fleet, members["admin"][0], settings.is_existing)
        return None

    return members, session.connect(settings, resolved.name, locate)


def check(session: Session) -> Outcome:
    members, warnings = begin(session, problems := list[str]())
    resolved = session.resolved
    if left := session.store.experiment():
        raise CephraError(
            f"Experiment {left['name']} was cut off, and has left the cluster as one of its variants has it. "
            "orch.experiment resumes it, and orch.abort returns the cluster to the site's settings."
        )
    for name in dict.fromkeys(filter(None, (threshold.run for threshold in resolved.settings.acceptance))):
        try:
            record.find(session.runs, name).head()
        except CephraError as error:
            problems.append(f"cephra.acceptance: {error}")
    # Leaving a serial number out takes its consent back, so that listing it again is a new one.
    spent = session.store.spent() & set(resolved.settings.drives.wipe)
    if not session.test:
        session.store.keep_spent(spent)
    before = session.store.survey()
    adopt(session, members, spent, problems)
    if not session.test and session.survey != before:
        session.fleet.tell(session.survey.hosts("all"), "saltutil.refresh_pillar")
    plan = session.plan
    if cluster := session.survey.cluster:
        found = f"{', '.join(existing.releases(cluster))} with {counted(plan.osds, 'OSD')}"
        return Outcome(
            f"found cluster {session.fsid}: {found} in {counted(plan.shape.osd_hosts, 'host')}; "
            f"RA {plan.ra} has {counted(len(plan.deviations), 'deviation')} there",
            warnings=[*warnings, *existing.advice(cluster)],
        )
    return Outcome(
        f"RA {plan.ra} fits {counted(len(session.survey.inventory), 'host')} and "
        f"{counted(sum(plan.shape.drives), 'drive')}, with {counted(len(plan.deviations), 'deviation')}",
        warnings=[*warnings, *advice.of_hosts(resolved.settings, session.survey)],
    )


def look_again(session: Session) -> Outcome:
    """Survey and plan anew, after a step that changed what hosts have or can tell: tools, volumes, OSDs."""
    if session.test or not session.nodes_changed:
        return Outcome("no change", quiet=True)
    adopt(session, session.survey.members, session.store.spent(), [])
    return Outcome("surveyed", quiet=True)


def look(
    session: Session, resolved: Resolved, members: dict[str, list[str]], spent: set[str], problems: list[str]
) -> Survey:
    """Survey the hosts, and a cluster that cephra did not bootstrap. Their faults join `problems`."""
    settings = resolved.settings
    survey = surveying.survey(session.fleet, resolved, session.fsid, members, problems)
    if (settings.is_existing or session.fsid != session.store.identity().fsid) and survey.admin in survey.inventory:
        cluster = guest.discover(session.fleet, resolved, survey.admin, survey.fsid)
        problems += fitness.of_cluster(settings, cluster, CLIENT)
        if settings.is_existing:
            survey = replace(survey, cluster=cluster)
        else:
            problems += guest.against_adoption(survey, cluster)
    problems += fitness.of_hosts(settings, survey, spent)
    return survey.limited(settings.layout.drives_per_host)


def survey_again(session: Session, members: dict[str, list[str]]) -> None:
    """Every selected drive as it is now, with no plan for it."""
    problems: list[str] = []
    session.survey = surveying.survey(session.fleet, session.resolved, session.fsid, members, problems)
    if problems:
        raise Problems(problems)


def adopt(session: Session, members: dict[str, list[str]], spent: set[str], problems: list[str]) -> None:
    store, resolved = session.store, session.resolved
    survey = look(session, resolved, members, spent, problems)
    try:
        # The plan's own faults are worth listing too, as long as there is enough to plan with.
        if not problems or _can_plan(resolved.settings, survey):
            plan = build.build(resolved, survey)
    except CephraError as error:
        problems += error.problems if isinstance(error, Problems) else [str(error)]
    if problems:
        raise Problems(problems)
    store.keep_survey(survey)
    session.adopt(plan, survey)


def _can_plan(settings: Settings, survey: Survey) -> bool:
    if settings.is_existing:
        return bool(survey.cluster and survey.cluster["osds"] and survey.hosts("client"))
    complete = survey.hosts("all") == roles.holders(survey.members, "all")
    return complete and all(
        survey.drives(host) and survey.links(host, settings.networks.public) for host in survey.hosts("osd")
    )
