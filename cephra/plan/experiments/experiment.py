"""An experiment's plan: one for each variant, checked to be comparable, and the order of the visits."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from cephra import drivers
from cephra.errors import CephraError, Problems, problems_of
from cephra.masking import masked_json
from cephra.plan import differences
from cephra.plan.build import OVERHEAD_S, Plan, build
from cephra.plan.experiments import changeover, schedule
from cephra.plan.experiments.changeover import Need
from cephra.plan.loads import duration
from cephra.plan.points import Point
from cephra.ra import variants
from cephra.ra.resolve import Resolved
from cephra.ra.sections.experiment import Experiment
from cephra.results import folder
from cephra.results.validation import checked


@dataclass(frozen=True)
class Design:
    name: str
    settings: Experiment
    base: Plan
    """Of the site as it is, on which the experiment ends."""
    plans: Mapping[str, Plan]
    groups: list[list[str]]
    visits: list[schedule.Visit]

    @property
    def between(self) -> Need:
        """The most that one variant needs after another."""
        return self.within(list(self.plans))

    def within(self, names: list[str]) -> Need:
        pairs = itertools.combinations((changeover.state(self.plans[name]) for name in names), 2)
        return max(itertools.starmap(changeover.need, pairs), default=Need.NOTHING)

    def from_base(self, variant: str) -> Need:
        return changeover.need(changeover.state(self.base), changeover.state(self.plans[variant]))

    @property
    def rebuilds(self) -> bool:
        return Need.REBUILD in map(self.from_base, self.plans)

    def least(self, visit: schedule.Visit) -> Need:
        """Two visits that shared a restart or a build would share its luck, and make the noise seem less."""
        if visit.fresh:
            return self.between
        group = next(group for group in self.groups if visit.variant in group)
        return Need.RESTART if self.within(group) is Need.RESTART and visit != self.visits[0] else Need.NOTHING

    def seconds(self, visits: Sequence[schedule.Visit]) -> float:
        """With the changes before each of these visits, and the way back."""
        states = {name: changeover.state(plan) for name, plan in self.plans.items()}
        total, now = 0.0, changeover.state(self.base)
        for visit in visits:
            plan, wanted = self.plans[visit.variant], states[visit.variant]
            total += changeover.seconds(max(changeover.need(now, wanted), self.least(visit)), plan)
            total += duration.MEASURING_S + duration.data_s(plan, with_images=False)
            total, now = total + sum(point.seconds + OVERHEAD_S for point in plan.points), wanted
        return total + changeover.seconds(changeover.need(now, changeover.state(self.base)), self.base)

    def points(self, variant: str) -> list[Point]:
        return [
            replace(point, name=f"{variant}/{point.name}", workload=f"{variant}/{point.workload}")
            for point in self.plans[variant].points
        ]

    def as_plan(self) -> Plan:
        """What the run freezes: every variant's points, and the deviations that they all have."""
        first, rounds = next(iter(self.plans.values())), max(visit.round for visit in self.visits)
        benchmark = first.settings.benchmark.model_copy(update={"iterations": rounds})
        shared = [each for each in first.deviations if all(each in plan.deviations for plan in self.plans.values())]
        described = {
            name: {
                "settings": masked_json(variants.paths(self.settings.variants[name])),
                "need": str(self.from_base(name)),
                "osds": plan.osds,
                "drives": sum(plan.shape.drives),
                "pools": {pool: each.model_dump() for pool, each in plan.pools.items()},
                "deviations": [asdict(each) for each in plan.deviations if each not in shared],
            }
            for name, plan in self.plans.items()
        }
        experiment = {
            "name": self.name,
            **self.settings.model_dump(include={"title", "rebuild_spread", "rank_by"}),
            "rounds": rounds,
            "seconds": changeover.CONVERGING_S + self.seconds(self.visits),
            "builds": max(visit.build for visit in self.visits),
            "between": str(self.between),
            "variants": described,
            "groups": self.groups,
            "tests": [point.name for point in first.points],
            "visits": [asdict(visit) for visit in self.visits],
        }
        return replace(
            self.base,
            settings=self.base.settings.model_copy(update={"benchmark": benchmark}),
            points=[point for name in self.plans for point in self.points(name)],
            data=first.data,
            deviations=shared,
            advice=first.advice,
            experiment=checked(experiment, folder.Design, "cephra.experiment"),
        )


def design(resolved: Resolved, base: Plan, plan: Callable[[Resolved], Plan]) -> Design:
    """`plan` builds the plan of one variant."""
    name, experiment = variants.chosen(resolved)
    plans, problems = {}, list[str]()
    for variant in experiment.variants:
        settings = variants.of(resolved, variant)
        try:
            plans[variant] = plan(settings)
            problems += (f"variant {variant}: {fault}" for fault in _faults(experiment, variant, plans))
        except CephraError as error:
            problems += (f"variant {variant}: {fault}" for fault in problems_of(error))
    if problems:
        raise Problems(problems)
    # More copies leave room for less data, and a smaller data set would be cached better.
    least = {key: min(getattr(each.data, key) for each in plans.values()) for key in ("image_size", "objects_size")}
    plans = {variant: replace(each, data=replace(each.data, **least)) for variant, each in plans.items()}

    groups: dict[tuple[str | None, ...], list[str]] = {}
    for variant, each in plans.items():
        groups.setdefault(_made_of(each), []).append(variant)
    # The cluster that stands is measured before it is changed.
    ordered = [groups[key] for key in sorted(groups, key=lambda key: key != _made_of(base))]
    return Design(
        name, experiment, base, plans, ordered, schedule.visits(ordered, experiment.rounds, experiment.builds)
    )


def beside(resolved: Resolved) -> Plan:
    """Without a survey: the site's own plan, and with it the experiment that it names, if any."""
    base = build(resolved)
    if resolved.settings.experiment is None:
        return base
    return replace(base, experiment=design(resolved, base, build).as_plan().experiment)


def _made_of(plan: Plan) -> tuple[str | None, ...]:
    return tuple(changeover.state(plan)[need.name] for need in (Need.REBUILD, Need.POOLS))


def _faults(experiment: Experiment, variant: str, plans: Mapping[str, Plan]) -> Iterator[str]:
    plan, (first, reference) = plans[variant], next(iter(plans.items()))
    if not plan.points:
        yield "has no points to measure"
    elif [point.name for point in plan.points] != [point.name for point in reference.points]:
        yield f"has other points than {first}, so the two cannot be compared. Put the test plan under `common`"
    for name in dict.fromkeys(point.workload for point in plan.points if point.latency_limit or point.failure):
        yield f"workload {name} is a search or a failure test, which cephra cannot rank. Remove it under `common`"
    tools = dict.fromkeys(drivers.named(point.tool) for point in plan.points)
    if experiment.rank_by not in ("iops", "lat_mean_s") and tools and not any(tool.has_percentiles for tool in tools):
        yield f"{' and '.join(tool.title for tool in tools)} gives no percentiles to rank by {experiment.rank_by}"
    # Otherwise the report would compare two variants that were in truth the same.
    yield from withheld(variants.paths(experiment.variants[variant]), plan)


def withheld(asked: Collection[str], plan: Plan) -> Iterator[str]:
    """Of these dotted keys, each that the plan does not apply as written, with the reason."""
    for each in plan.deviations:
        own = any(each.key == key or each.key.startswith(f"{key}.") for key in asked)
        if own and each.reason not in (differences.BY_SITE, "renamed"):
            yield f"{each.key} would be {each.actual}, not {each.paper}: {each.reason}"
