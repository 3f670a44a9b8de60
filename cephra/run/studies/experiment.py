"""The step that measures every variant of an experiment, and ends on the site's own settings."""

from __future__ import annotations

import collections

from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.model.point import Point
from cephra.plan import build, load_hosts
from cephra.plan.build import Plan
from cephra.plan.experiments import experiment
from cephra.plan.experiments.changeover import Need
from cephra.plan.experiments.experiment import Design
from cephra.plan.experiments.schedule import Visit
from cephra.ra import variants
from cephra.ra.resolve import Resolved
from cephra.run.cluster import check, consent, foreign, teardown
from cephra.run.measure import measuring
from cephra.run.session import Outcome, Session
from cephra.run.studies import benchmark
from cephra.run.studies.switch import Switch, switching
from cephra.units import time_text


def conduct(session: Session) -> Outcome:
    members, base = settle(session)
    site = session.resolved
    design = experiment.design(site, base, lambda resolved: plan_of(session, members, resolved, bare=True))
    plan = design.as_plan()
    # After an experiment that was cut off, each change looks for itself, as the cluster may be half built.
    if not session.store.journal.variant():
        foreign.require_none(session, max(design.from_base(name) for name in design.plans))
    _require_consent(session, design)
    assert plan.experiment
    seconds = plan.experiment["seconds"]
    consent.require(session, plan, session.survey, seconds)
    if session.test:
        order = ", ".join(visit.variant for visit in design.visits)
        said = f"would measure {counted(len(design.plans), 'variant')} in about {time_text(seconds)}"
        details = [*(f"{name} needs {design.from_base(name)}" for name in design.plans), f"order: {order}"]
        return Outcome(said, {"variants": list(design.plans)}, details=details, estimate_s=seconds)

    session.adopt(plan, session.survey)
    session.seal()
    with switching(session, base) as switch:
        count = _visit_all(session, design, switch)
    return Outcome(f"measured {counted(len(design.plans), 'variant')}", {"points": count})


def give_back(session: Session) -> None:
    """After an experiment that was cut off."""
    left = session.store.journal.variant()
    assert left
    session.pillar = {"cephra": left.overrides}
    base = settle(session)[1]
    session.plan = base
    Switch(session, base).back()


def settle(session: Session) -> tuple[dict[str, list[str]], Plan]:
    """The minions of each role, and the plan of the site as it is."""
    members, warnings = check.begin(session, problems := list[str]())
    session.warnings += warnings
    if session.has("cephra.experiment"):
        variants.chosen(session.resolved)
    if (left := session.store.journal.variant()) and left.fsid != session.fsid:
        problems.append(f"The site now names another cluster than {left.fsid}, which an experiment has left changed")
    if problems:
        raise Problems(problems)
    return members, plan_of(session, members, session.resolved, bare=bool(left))


def plan_of(session: Session, members: dict[str, list[str]], resolved: Resolved, bare: bool) -> Plan:
    """If `bare`, as if the drives had no OSDs yet."""
    survey = check.look(session, resolved, members, session.store.spent(), problems := list[str]())
    if problems:
        raise Problems(problems)
    if resolved is session.resolved:
        session.survey = survey
    plan = build.build(resolved, survey.without_osds() if bare else survey)
    if session.has("cephra.experiment") and (problems := list(load_hosts.problems(plan, survey))):
        raise Problems(problems)
    return plan


def _require_consent(session: Session, design: Design) -> None:
    if not design.rebuilds:
        if session.resolved.settings.is_existing and any(_moves_drives(design, name) for name in design.plans):
            raise CephraError("The variants need another layout or image, and cephra does not rebuild such a cluster.")
        return
    if session.fsid != session.store.identity().fsid:
        raise CephraError(f"The variants need a rebuild, and cephra did not bootstrap cluster {session.fsid}.")
    if not session.test and not teardown.is_confirmed(session, session.fsid):
        raise CephraError(
            f"This experiment destroys cluster {session.fsid}, with all its data, and builds it anew for each variant. "
            f"To go on, add this to pillar= on its command line, under cephra:\n  confirm: {session.fsid}"
        )


def _moves_drives(design: Design, variant: str) -> bool:
    return any(key.startswith(("layout.", "cephadm.")) for key in variants.paths(design.settings.variants[variant]))


def _visit_all(session: Session, design: Design, switch: Switch) -> int:
    assert session.recorder
    done = measuring.finished(session, "ceph")
    todo: collections.deque[tuple[Visit, list[Point]]] = collections.deque()
    for visit in design.visits:
        if points := [each for each in design.points(visit.variant) if (each.name, visit.round) not in done]:
            todo.append((visit, points))
    count = sum(len(points) for _, points in todo)
    while todo:
        visit, points = todo.popleft()
        session.progress.then(design.seconds([later for later, _ in todo]))
        whole = len(points) == len(design.points(visit.variant))
        switch.to(visit.variant, design.plans[visit.variant], design.least(visit) if whole else Need.NOTHING)
        if all(seen["variant"] != visit.variant for seen in session.recorder.noted("releases")):
            versions = list(session.on_admin("snapshot")["versions"]["overall"])
            session.recorder.note("releases", {"variant": visit.variant, "versions": versions})
        labels = {"variant": visit.variant, "build": visit.build}
        benchmark.measure_points(session, [(point, visit.round) for point in points], labels)
    return count
