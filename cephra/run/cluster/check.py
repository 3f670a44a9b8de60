"""The first stage: settle the settings, survey the hosts, and list everything that stands in the way."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cephra.english import counted
from cephra.errors import CephraError, Problems, problems_of
from cephra.master import pillar
from cephra.master.fleet import Fleet
from cephra.master.journal import TUNER
from cephra.node.ceph.identify import Identified
from cephra.plan import accept_plan, advice, build, effect, existing, fitness, load_hosts, roles
from cephra.plan.cluster import options, software
from cephra.plan.minion_pillar import CLIENT
from cephra.plan.survey import Survey
from cephra.ra.resolve import Layer, Resolved
from cephra.ra.schema import Settings
from cephra.results import record
from cephra.results.logo import Logo
from cephra.run.cluster import consent, converge, drive_history, guest, nothing_to_measure, readiness, surveying
from cephra.run.session import Outcome, Session


def begin(session: Session, problems: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Settle the settings and find the cluster. Returns the minions of each role, and warnings."""
    resolved = pillar.on_master(session.opts, session.pillar)
    session.use(resolved := accept_plan.standard(resolved) if session.is_accepting else resolved)
    settings, members = resolved.settings, dict[str, list[str]]()
    finds_network = session.is_accepting and not (settings.is_existing or settings.networks.public)
    problems += [*(() if finds_network else fitness.of_site(settings)), *fitness.of_monitoring(settings)]

    def locate() -> str | None:
        try:
            members.update(pillar.members(session.opts, settings.roles, settings.existing.hosts))
        except Problems as unassigned:
            raise Problems(problems + unassigned.problems) from None
        if settings.is_existing or settings.cephadm.adopt:
            return guest.fsid_at(session.fleet, members["admin"][0], settings.is_existing)
        return None

    warnings = session.connect(settings, resolved.name, locate)
    if finds_network:
        found = surveying.common_network(session.fleet, resolved, session.fsid, members)
        session.use(resolved.under([Layer(accept_plan.ORIGIN, {"networks": {"public": found}})]))
        problems += fitness.of_site(session.resolved.settings)
        warnings.append(f"Using {found}, the fastest network that all hosts share. Put it in cephra.networks.public.")
    return members, warnings


def check(session: Session) -> Outcome:
    members, warnings = begin(session, problems := list[str]())
    resolved = session.resolved
    if left := session.store.journal.variant():
        what, command = (
            ("The tuner", left.name) if left.name == TUNER else (f"Experiment {left.name}", "orch.experiment")
        )
        raise CephraError(
            f"{what} was cut off, and has left the cluster as one of its variants has it. "
            f"{command} resumes it, and orch.abort returns the cluster to the site's settings."
        )
    for name in dict.fromkeys(filter(None, (threshold.run for threshold in resolved.settings.acceptance))):
        try:
            if name.lower() != record.PREVIOUS:  # or a first run could never be made
                record.find(session.runs, name).head()
        except CephraError as error:
            problems.append(f"cephra.acceptance: {error}")
    try:
        session.logo = Logo.of_site(resolved.settings.report, pillar.site_folder(session.opts))
    except CephraError as error:
        problems.append(str(error))
    # Leaving a serial number out takes its consent back, so that listing it again is a new one.
    spent = session.store.spent() & set(resolved.settings.drives.wipe)
    if not session.test:
        session.store.keep_spent(spent)
    before = session.store.survey()
    adopt(session, members, spent, problems, probe=True)
    if not session.test and session.survey != before:
        session.fleet.publish(session.survey.hosts("all"), "saltutil.refresh_pillar")
    plan = session.plan
    warnings += software.warnings(resolved.settings, session.survey, datetime.date.today())
    warnings += effect.harmful(plan.config, software.version(resolved.settings, session.survey))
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


def resurvey(session: Session) -> Outcome:
    """Survey and plan anew, after a step that changed what hosts have or can tell: tools, volumes, OSDs."""
    if session.test or not session.nodes_changed:
        return Outcome("no change", quiet=True)
    settings, today = session.resolved.settings, datetime.date.today()
    # On bare hosts, the release may show only now.
    unknown = not software.version(settings, session.survey)
    adopt(session, session.survey.members, session.store.spent(), [])
    return Outcome(
        "surveyed", warnings=list(software.warnings(settings, session.survey, today)) if unknown else [], quiet=True
    )


def verify(session: Session) -> Outcome:
    """After the hosts were prepared."""
    if not session.test and (problems := list(_probe(session, session.plan.settings, session.survey, prepared=True))):
        raise Problems(problems)
    return Outcome("clocks and ports are in order", quiet=True)


def _probe(session: Session, settings: Settings, survey: Survey, prepared: bool) -> Iterator[str]:
    with_iperf = session.must_check("cephra.network_baseline")
    return readiness.problems(session.fleet, settings, survey, prepared, with_iperf, session.warnings)


def look(
    session: Session, resolved: Resolved, members: dict[str, list[str]], spent: set[str], problems: list[str]
) -> Survey:
    """Survey the hosts, and a cluster that cephra did not bootstrap. Their faults join `problems`."""
    settings = resolved.settings
    survey = surveying.survey(session.fleet, resolved, session.fsid, members, problems)
    survey = drive_history.add_to(survey, session.store, session.runs)
    if (settings.is_existing or session.fsid != session.store.identity().fsid) and survey.admin in survey.inventory:
        if unable := list(software.of_admin(survey)):
            raise Problems(problems + unable)
        cluster = guest.discover(session.fleet, resolved, survey.admin, survey.fsid)
        problems += fitness.of_cluster(settings, cluster, CLIENT)
        if settings.is_existing:
            survey = replace(survey, cluster=cluster)
        else:
            problems += guest.against_adoption(survey, cluster)
    problems += fitness.of_hosts(settings, survey, spent)
    if survey.admin in survey.inventory:
        survey = replace(survey, ceph=_identify(session.fleet, resolved, survey, problems))
        problems += software.problems(settings, survey)
    return survey.limited(settings.layout.drives_per_host)


def _identify(fleet: Fleet, resolved: Resolved, survey: Survey, problems: list[str]) -> Identified | None:
    """An image that does not run is a fault. A cluster that does not answer is not: the steps that need it say so."""
    settings = resolved.settings
    own = [] if settings.is_existing else options.of_the_site(resolved)
    arguments = {"fsid": survey.fsid, "image": settings.cephadm.image_name, "client": CLIENT, "options": own}
    answers = fleet.try_call([survey.admin], "cephra_probe.ceph", arguments, 600)
    problems += [] if survey.inventory[survey.admin]["clusters"] or settings.is_existing else answers.problems()
    found: Identified | None = answers.returned.get(survey.admin)
    return found


def survey_again(session: Session, members: dict[str, list[str]], earlier: Sequence[str] = ()) -> None:
    """Every selected drive as it is now, with no plan for it. `earlier` problems are raised along with its own."""
    problems = list(earlier)
    session.survey = surveying.survey(session.fleet, session.resolved, session.fsid, members, problems)
    if problems:
        raise Problems(problems)


def adopt(
    session: Session, members: dict[str, list[str]], spent: set[str], problems: list[str], probe: bool = False
) -> None:
    """With `probe`, the hosts also try what later stages will need, and those stages must be allowed."""
    store, resolved = session.store, session.resolved
    survey = look(session, resolved, members, spent, problems)
    try:
        # The plan's own faults are worth listing too, as long as there is enough to plan with.
        if not problems or _can_plan(resolved.settings, survey):
            plan = build.build(resolved, survey)
            problems += load_hosts.problems(plan, survey) if session.must_check("cephra.benchmark") else ()
            problems += _probe(session, plan.settings, survey, prepared=False) if probe else ()
            if probe:
                nothing_to_measure.refuse(session.measures, plan, survey)
                consent.require_for_steps(session, plan, survey)
    except CephraError as error:
        problems += problems_of(error)
    if problems:
        raise Problems(problems)
    store.keep_survey(survey)
    if probe and (problems := list(readiness.of_login(session.fleet, plan.settings, survey, converge.forwarded()))):
        raise Problems(problems)
    session.adopt(plan, survey)


def _can_plan(settings: Settings, survey: Survey) -> bool:
    if settings.is_existing:
        return bool(survey.cluster and survey.cluster["osds"] and survey.hosts("client"))
    complete = survey.hosts("all") == roles.holders(survey.members, "all")
    return complete and all(
        survey.drives(host) and survey.links(host, settings.networks.public) for host in survey.hosts("osd")
    )
