"""The configurations that the tuner may try on this cluster, and why it leaves others out."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cephra.errors import CephraError, problems_of
from cephra.plan import existing
from cephra.plan.build import Plan
from cephra.plan.cluster.options import MEMORY_SHARE
from cephra.plan.experiments import changeover, experiment
from cephra.plan.experiments.changeover import Need
from cephra.ra import keys, reading, variants
from cephra.ra.merge import merge
from cephra.ra.resolve import Layer, Resolved
from cephra.ra.tree import Map, Tree
from cephra.units import size_text

MOST_PGS_PER_OSD = 600
"""Copies. An OSD refuses to start new ones at three times Ceph's limit of 250."""

Choice = Mapping[str, str]
"""By the name of each dimension that is not as the site has it, its value."""


class Candidate(NamedTuple):
    resolved: Resolved
    plan: Plan
    need: Need
    """From the site's own settings."""


class Space:
    def __init__(
        self,
        site: Resolved,
        base: Plan,
        plan: Callable[[Resolved], Plan],
        may_rebuild: bool,
        lost_by: Callable[[Need], Sequence[str]] = lambda need: (),
    ) -> None:
        """Find out which values of the site's space can be tried.

        `plan` builds the plan of other settings on the same hosts. `lost_by` names the data that cephra did not make
        and a kind of change would lose.
        """
        self._site, self._base, self._plan, self._may_rebuild = site, base, plan, may_rebuild
        self._lost_by = lost_by
        tune = site.settings.tune
        for name in (name for name in tune.only or () if name not in tune.space):
            raise CephraError(f"cephra.tune.only: the space has no {name}; {keys.suggestion(name, tune.space)}")
        self.dimensions = {name: each for name, each in tune.space.items() if tune.only is None or name in tune.only}
        self.values: dict[str, list[str]] = {}
        """Those that can be tried, apart from the site's own."""
        self.needs: dict[str, Need] = {}
        self.left_out: dict[str, str] = {}
        """By `name=value`, the reason."""
        for name, value in ((name, value) for name, each in self.dimensions.items() for value in each.values):
            try:
                other = self.candidate({} if self._is_the_sites(name, value) else {name: value})
                if other.need or other.plan.config != base.config:  # an existing cluster's are lent for each point
                    self.needs[name] = max(other.need, self.needs.get(name, Need.NOTHING))
                    self.values.setdefault(name, []).append(value)
            except CephraError as error:
                self.left_out[f"{name}={value}"] = "; ".join(problems_of(error))

    def override(self, choice: Choice) -> Map:
        """As a site would write it."""
        assignments = (each for name, value in choice.items() for each in self._assignments(name, value))
        return functools.reduce(merge, assignments, {})

    def candidate(self, choice: Choice) -> Candidate:
        """Raises with the reason if it cannot be tried."""
        if not choice:
            return Candidate(self._site, self._base, Need.NOTHING)
        resolved = self._site.under([Layer("cephra.tune.space", override := self.override(choice))])
        plan, asked = self._plan(resolved), variants.paths(override)
        need = changeover.need(changeover.state(self._base), changeover.state(plan))
        if objection := next(self._objections(asked, plan, need), None):
            raise CephraError(objection)
        return Candidate(resolved, replace(plan, data=self._base.data), need)

    def _assignments(self, name: str, value: str) -> Iterator[Map]:
        for key in self.dimensions[name].key:
            pools = list(self._site.settings.pools) if key.startswith("pools.*.") else [""]
            for pool in pools:
                given: Tree = int(value) if value.isascii() and value.isdigit() else value
                if pool and key.endswith(".pg_num") and (times := re.fullmatch(r"[xX](\d{1,3})", value)):
                    planned = self._base.pools.get(pool) or self._base.pools[f"{pool}-fs"]
                    given = int(times[1]) * (planned.pg_num or 1)
                dotted = key.replace("*", f'"{pool}"', 1) if pool else key
                yield reading.assignment(f"{dotted}={json.dumps(given)}")

    def _is_the_sites(self, name: str, value: str) -> bool:
        own, default = variants.paths(self._site.settings.model_dump(mode="json")), self.dimensions[name].default

        def found(key: str) -> str:
            """An option of the OSDs may also be global, or have a twin for flash."""
            twins = (key, f"{key}_ssd")
            places = (*twins, *(each.replace(".osd.", ".global.", 1) for each in twins))
            return next((str(own[place]) for place in places if own.get(place) is not None), default or "")

        asked = variants.paths(self.override({name: value}))
        return bool(asked) and all(existing.same(found(key), str(wanted)) for key, wanted in asked.items())

    def _objections(self, asked: Mapping[str, Tree], plan: Plan, need: Need) -> Iterator[str]:
        yield from experiment.withheld(asked, plan)
        base = self._base
        if base.settings.is_existing and any(key.startswith("layout.") for key in asked):
            yield "cephra does not rebuild a cluster that it did not build"
        if need is Need.REBUILD and not self._may_rebuild:
            yield "it takes a rebuild, which destroys all data; to allow that, give the fsid as `confirm` in pillar="
        if plan.data.image_size < base.data.image_size or plan.data.objects_size < base.data.objects_size:
            yield "the test data would not fit"
        if _pgs_per_osd(plan) > max(MOST_PGS_PER_OSD, _pgs_per_osd(base)):
            yield f"each OSD would have {_pgs_per_osd(plan):,.0f} placement groups"
        room = MEMORY_SHARE * (plan.shape.memory_per_drive or 0)
        if (wanted := _memory_per_drive(plan)) > _memory_per_drive(base) and (
            wanted > room or base.settings.is_existing
        ):
            yield f"the OSDs of each drive would take {size_text(wanted)}, which their hosts are not known to spare"
        if lost := self._lost_by(need):
            more = f", and {len(lost) - 1} more" if len(lost) > 1 else ""
            yield f"it takes {need}, which would harm what cephra did not make: {lost[0]}{more}"


def _pgs_per_osd(plan: Plan) -> float:
    return sum((pool.pg_num or 0) * pool.width for pool in plan.pools.values()) / plan.osds


def _memory_per_drive(plan: Plan) -> int:
    """Zero where cephadm shares the memory out."""
    targets = (plan.config.get(who, {}).get("osd_memory_target") for who in ("osd", "global"))
    target = next((each for each in targets if each and each.isdigit()), "0")
    return int(target) * plan.layout.osds_per_drive
