"""The step that searches for better settings, confirms the winner, and ends on the site's own."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace

from cephra import drivers
from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.master.journal import TUNER
from cephra.plan.build import Plan, build
from cephra.plan.experiments import changeover
from cephra.plan.experiments.changeover import Planned
from cephra.plan.experiments.space import Configurations, find_space
from cephra.plan.loads import duration
from cephra.ra import keys
from cephra.ra.resolve import Resolved
from cephra.run import connecting, recording
from cephra.run.cluster import consent, foreign, teardown
from cephra.run.context import Checked, Command
from cephra.run.steps import Outcome
from cephra.run.studies.switch import open_switch
from cephra.run.studies.variants import SwitchingBench, plan_site, survey_for
from cephra.studies import OVERHEAD_S
from cephra.studies.need import Need
from cephra.studies.tuner.goal import Goal, make_goal
from cephra.studies.tuner.search import Timing, Tuner
from cephra.studies.tuner.settings import IOPS_PER_CORE
from cephra.units import format_time


def conduct(command: Command) -> Outcome:
    """Find out what can be tried on this cluster, and search among that or go on with an interrupted search."""
    started = command.clock.time()
    problems: list[str] = []
    context = plan_site(connecting.connect(command, problems), problems)
    site = Planned(context.resolved, context.plan)
    consent.require(context, site.plan.settings.tune.budget)
    tuner = _make_tuner(context, site)
    tuner.require_time()
    if context.test:
        return _preview(tuner)

    measuring = recording.open_run(replace(context, plan=_plan_for_run(site.plan, tuner.goal)))
    with open_switch(measuring, site, TUNER) as switch:
        tuning = tuner.run(SwitchingBench(measuring, started, switch))
    count = len(tuning.trials)
    return Outcome(f"{tuning.verdict}, after {counted(count, 'trial')}", {"trials": count})


@dataclass(frozen=True)
class _Planner:
    """Plans other settings on the same hosts. It asks the hosts only about settings that are new to them."""

    context: Checked
    surveyed_for: set[str] = field(default_factory=set)

    def plan(self, resolved: Resolved) -> Plan:
        settings = resolved.settings
        asked = {f"{who} {name}" for who, options in settings.ceph.config.items() for name in options}
        asked.add(settings.os.model_dump_json())
        if asked <= self.surveyed_for and not self.context.resolved.settings.is_existing:
            return build(resolved, self.context.survey.without_osds())
        plan = build(resolved, survey_for(self.context, resolved).without_osds())
        self.surveyed_for.update(asked)
        return plan


def _make_tuner(context: Checked, site: Planned) -> Tuner[Planned]:
    was_cut_off = bool(context.store.journal.variant())

    @functools.cache
    def find_lost_data(need: Need) -> list[str]:
        """After a run that was cut off, each change looks for itself, as the cluster may be half built."""
        return [] if was_cut_off else foreign.list_lost_by(context, need)

    goal = _make_goal(context)
    may_rebuild = teardown.is_confirmed(context, context.fsid)
    space = find_space(Configurations(site, _Planner(context).plan, may_rebuild, find_lost_data))
    tuner = Tuner(site.plan.settings.tune, goal, space, _estimate_timing(site.plan, goal))
    if not space.values:
        raise Problems(["cephra.tune.space: has nothing that can be tried", *_describe_left_out(tuner)])
    return tuner


def _make_goal(context: Checked) -> Goal:
    plan = context.plan
    tune = plan.settings.tune
    last_points = {point.workload: point for point in (*plan.points, *plan.left_out)}
    for name in tune.workloads:
        if name not in last_points:
            raise CephraError(f"cephra.tune.workloads: no workload {name}; {keys.suggest(name, last_points)}")
    threads = {host: context.survey.inventory[host]["threads"] for host in context.survey.hosts("osd")}
    goal = make_goal(tune, last_points, threads)
    if tune.goal == IOPS_PER_CORE and len(threads) < plan.shape.osd_hosts:
        raise CephraError("cephra.tune.goal: iops_per_core needs a minion on every OSD host; see existing.hosts")
    return goal


def _estimate_timing(plan: Plan, goal: Goal) -> Timing:
    measure_s = duration.MEASURING_S + sum(point.seconds + OVERHEAD_S for point in goal.points)
    if any(drivers.get_driver(point.tool).needs_objects(point) for point in goal.points):
        measure_s += duration.estimate_data_s(plan, with_images=False)
    change_s = {need: changeover.estimate_s(need, plan) for need in Need}
    return Timing(measure_s, change_s, changeover.FIRST_CHANGE_S)


def _plan_for_run(site_plan: Plan, goal: Goal) -> Plan:
    """Make the plan that the run stores: the goal's points, each once."""
    settings = site_plan.settings
    once = settings.benchmark.model_copy(update={"iterations": 1, "against": None})
    return replace(site_plan, points=goal.points, settings=settings.model_copy(update={"benchmark": once}))


def _preview(tuner: Tuner[Planned]) -> Outcome:
    space = tuner.space
    visit_s = tuner.make_strategy().estimate_visit_s()
    details = [
        f"{name}: {', '.join(space.values[name])}; needs {need}, so a trial takes {format_time(visit_s[need])}"
        for name, need in space.needs.items()
    ]
    details += _describe_left_out(tuner)
    workloads = ", ".join(tuner.goal.weights)
    comment = f"would tune {tuner.goal.name} of {workloads} in up to {counted(tuner.tune.trials, 'trial')}"
    return Outcome(comment, {"space": space.values}, details=details, estimate_s=tuner.estimate_s())


def _describe_left_out(tuner: Tuner[Planned]) -> list[str]:
    return [f"{value} is left out: {reason}" for value, reason in tuner.space.left_out.items()]
