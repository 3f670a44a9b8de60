"""The first stage: settle the settings, survey the hosts, and list everything that stands in the way."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.node import version
from cephra.plan import build, fitness, roles
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.units import counted
from cephra.run import pillar
from cephra.run.fleet import Fleet
from cephra.run.session import Outcome, Session
from cephra.workspace import TREE

ANSWER_S = 15


def check(session: Session) -> Outcome:
    store = session.store
    resolved = pillar.on_master(session.opts, session.pillar)
    settings = resolved.settings
    warnings = session.connect(settings, resolved.name)
    problems = list(fitness.of_site(settings))
    try:
        members = pillar.members(session.opts, settings.roles)
    except Problems as unassigned:
        raise Problems(problems + unassigned.problems) from None

    offsets = _greet(session.fleet, roles.holders(members, "all"), problems)
    survey = _survey(session.fleet, settings, store.identity().fsid, members, offsets, problems)
    # Leaving a serial number out takes its consent back, so that listing it again is a new one.
    spent = store.spent() & set(settings.drives.wipe)
    if not session.test:
        store.keep_spent(spent)
    problems += fitness.of_hosts(settings, survey, spent)
    try:
        # The plan's own faults are worth listing too, as long as there is enough to plan with.
        if not problems or _can_plan(settings, survey):
            plan = build.build(resolved, survey)
    except CephraError as error:
        problems.append(str(error))
    if problems:
        raise Problems(problems)

    if survey != store.survey():
        store.keep_survey(survey)
        if not session.test:
            session.fleet.tell(survey.hosts("all"), "saltutil.refresh_pillar")
    session.adopt(plan, survey)
    return Outcome(
        f"RA {plan.ra} fits {counted(len(survey.inventory), 'host')} and {counted(sum(plan.shape.drives), 'drive')}, "
        f"with {counted(len(plan.deviations), 'deviation')}",
        warnings=warnings,
    )


def _can_plan(settings: Settings, survey: Survey) -> bool:
    complete = survey.hosts("all") == roles.holders(survey.members, "all")
    return complete and all(
        survey.drives(host) and survey.links(host, settings.networks.public) for host in survey.hosts("osd")
    )


def _greet(fleet: Fleet, minions: Sequence[str], problems: list[str]) -> dict[str, float]:
    """Bring cephra's code on each minion up to date. Returns how far each clock is provably off."""
    offsets, outdated, silent = _hello(fleet, minions)
    problems += [f"{name}: the minion does not answer; is its salt-minion running?" for name in silent]
    if outdated:
        for function in ("saltutil.sync_utils", "saltutil.sync_states", "saltutil.sync_modules"):
            fleet.call(outdated, function, saltenv="base", refresh=function.endswith("modules"))
        again, outdated, silent = _hello(fleet, outdated)
        offsets |= again
        problems += [
            f"{name}: does not run this master's cephra; restart its salt-minion" for name in outdated + silent
        ]
    return offsets


def _hello(fleet: Fleet, minions: Sequence[str]) -> tuple[dict[str, float], list[str], list[str]]:
    code = [version.LIBRARY, version.adapters(TREE / "_modules", TREE / "_states")]
    heard: dict[str, float] = {}
    asked = time.time()
    answers = fleet.ask(
        minions,
        "cephra_node.hello",
        {},
        ANSWER_S,
        on_return=lambda name, _: heard.update({name: time.time()}),
    )
    # A minion read its clock between the question and its answer. Only what lies outside of that is offset.
    offsets = {
        name: hello["time"] - min(max(hello["time"], asked), heard[name])
        for name, hello in answers.returned.items()
        if hello["code"] == code
    }
    outdated = [name for name in heard if name not in offsets]
    return offsets, outdated, sorted(answers.silent)


def _survey(
    fleet: Fleet,
    settings: Settings,
    fsid: str,
    members: dict[str, list[str]],
    offsets: dict[str, float],
    problems: list[str],
) -> Survey:
    arguments: dict[str, Any] = {
        "selectors": dict.fromkeys(members["osd"], settings.drives.selector()),
        "sysctls": list(settings.os.sysctl),
        "fsid": fsid,
    }
    answers = fleet.ask(list(offsets), "cephra_node.inventory", arguments, 300)
    problems += answers.problems()
    inventory = {
        name: {**answers.returned[name], "clock_offset_s": offsets[name]} for name in roles.in_order(answers.returned)
    }
    return Survey(fsid, members, inventory)
