"""The first stage: settle the settings, survey the hosts, and list everything that stands in the way."""

from __future__ import annotations

from cephra.errors import CephraError, Problems
from cephra.plan import advice, build, fitness, roles
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.units import counted
from cephra.run import pillar, record, surveying
from cephra.run.session import Outcome, Session


def check(session: Session) -> Outcome:
    session.resolved = resolved = pillar.on_master(session.opts, session.pillar)
    warnings = session.connect(resolved.settings, resolved.name)
    problems = [*fitness.of_site(resolved.settings), *fitness.of_monitoring(resolved.settings)]
    for name in dict.fromkeys(filter(None, (threshold.run for threshold in resolved.settings.acceptance))):
        try:
            record.find(session.runs, name).head()
        except CephraError as error:
            problems.append(f"cephra.acceptance: {error}")
    try:
        members = pillar.members(session.opts, resolved.settings.roles)
    except Problems as unassigned:
        raise Problems(problems + unassigned.problems) from None
    # Leaving a serial number out takes its consent back, so that listing it again is a new one.
    spent = session.store.spent() & set(resolved.settings.drives.wipe)
    if not session.test:
        session.store.keep_spent(spent)
    before = session.store.survey()
    _adopt(session, members, spent, problems)
    if not session.test and session.survey != before:
        session.fleet.tell(session.survey.hosts("all"), "saltutil.refresh_pillar")
    plan = session.plan
    return Outcome(
        f"RA {plan.ra} fits {counted(len(session.survey.inventory), 'host')} and "
        f"{counted(sum(plan.shape.drives), 'drive')}, with {counted(len(plan.deviations), 'deviation')}",
        warnings=[*warnings, *advice.of_hosts(resolved.settings, session.survey)],
    )


def look_again(session: Session) -> Outcome:
    """Survey and plan anew, after a step that changed what hosts have or can tell: tools, volumes, OSDs."""
    if session.test or not session.nodes_changed:
        return Outcome("no change", quiet=True)
    _adopt(session, session.survey.members, session.store.spent(), [])
    return Outcome("surveyed", quiet=True)


def _adopt(session: Session, members: dict[str, list[str]], spent: set[str], problems: list[str]) -> None:
    store, resolved = session.store, session.resolved
    survey = surveying.survey(session.fleet, resolved, store.identity().fsid, members, problems)
    problems += fitness.of_hosts(resolved.settings, survey, spent)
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
    complete = survey.hosts("all") == roles.holders(survey.members, "all")
    return complete and all(
        survey.drives(host) and survey.links(host, settings.networks.public) for host in survey.hosts("osd")
    )
