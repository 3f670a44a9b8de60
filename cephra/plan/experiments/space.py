"""Finds the configurations that the tuner may try on this cluster, and why it leaves others out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from cephra import drivers
from cephra.errors import CephraError, list_problems
from cephra.plan import existing
from cephra.plan.build import Plan
from cephra.plan.cluster.options import MEMORY_SHARE
from cephra.plan.experiments import changeover
from cephra.plan.experiments.changeover import Planned
from cephra.plan.experiments.experiment import list_withheld
from cephra.ra import keys, reading, variants
from cephra.ra.layers import Layer
from cephra.ra.merge import merge
from cephra.ra.resolve import Resolved
from cephra.ra.tree import Map
from cephra.studies.need import Need
from cephra.studies.tuner.result import Choice
from cephra.units import size_text

MOST_PGS_PER_OSD = 600
"""The most copies of placement groups on one OSD. It refuses to start new ones at three times Ceph's limit of 250."""
EVERY_POOL = "pools.*."
MULTIPLE = re.compile(r"[xX](\d{1,3})")
"""A `pg_num` like `x4` is that many times the planned one."""


@dataclass(frozen=True)
class Configurations:
    """Turns the tuner's choices into settings and plans, and refuses those that this cluster cannot have."""

    site: Planned
    make_plan: Callable[[Resolved], Plan]
    """Plans other settings on the same hosts."""
    may_rebuild: bool
    find_lost_data: Callable[[Need], Sequence[str]]
    """Names the data that cephra did not make, and that a kind of change would lose."""

    def override(self, choice: Choice) -> Map:
        """Give a configuration as a site would write it."""
        override: Map = {}
        for name, value in choice.items():
            for key in self.site.resolved.settings.tune.space[name].keys:
                for assignment in self._assign(key, value):
                    override = merge(override, assignment)
        return override

    def plan(self, choice: Choice) -> Planned:
        """Plan a configuration, with the site's test data. Raises with the reason if it cannot be tried."""
        if not choice:
            return self.site
        override = self.override(choice)
        resolved = self.site.resolved.under([Layer("cephra.tune.space", override)])
        plan = self.make_plan(resolved)
        objection = self._find_objection(variants.flatten_settings(override), plan)
        if objection:
            raise CephraError(objection)
        return Planned(resolved, replace(plan, data=self.site.plan.data))

    def need_from_site(self, plan: Plan) -> Need:
        """Tell what it takes to get to a plan's cluster from the site's own."""
        return changeover.find_need(changeover.digest_state(self.site.plan), changeover.digest_state(plan))

    def is_sites_own(self, name: str, value: str) -> bool:
        """Tell whether the site has this value of a dimension already, by its settings or by Ceph's default."""
        settings = self.site.resolved.settings
        site_values = variants.flatten_settings(settings.model_dump(mode="json"))
        default = settings.tune.space[name].default or ""
        asked = variants.flatten_settings(self.override({name: value}))
        if not asked:
            return False
        return all(
            existing.means_the_same(_look_up(site_values, key, default), str(wanted)) for key, wanted in asked.items()
        )

    def _assign(self, key: str, value: str) -> list[Map]:
        """Make the settings that give a dotted key a value. A key with `pools.*` makes one for each pool."""
        typed_value = int(value) if value.isascii() and value.isdigit() else value
        if not key.startswith(EVERY_POOL):
            return [reading.parse_assignment(f"{key}={json.dumps(typed_value)}")]
        multiple = MULTIPLE.fullmatch(value) if key.endswith(".pg_num") else None
        assignments = []
        for pool in self.site.resolved.settings.pools:
            pool_value = int(multiple[1]) * self._get_planned_pg_num(pool) if multiple else typed_value
            pool_key = key.replace("*", f'"{pool}"', 1)
            assignments.append(reading.parse_assignment(f"{pool_key}={json.dumps(pool_value)}"))
        return assignments

    def _get_planned_pg_num(self, pool: str) -> int:
        """Give a pool's planned `pg_num`. A pool that only a file system uses is planned under its twin's name."""
        planned = self.site.plan.pools
        names = [pool, *(pool + driver.pool_suffix for driver in drivers.DRIVERS.values())]
        return next(planned[name].pg_num or 1 for name in names if name in planned)

    def _find_objection(self, asked: Collection[str], plan: Plan) -> str | None:
        """Say why a plan cannot be tried. The cluster is asked last, and only if nothing else speaks against it."""
        base = self.site.plan
        is_existing = base.settings.is_existing
        need = self.need_from_site(plan)
        withheld = list_withheld(asked, plan)
        if withheld:
            return withheld[0]
        if is_existing and any(key.startswith("layout.") for key in asked):
            return "cephra does not rebuild a cluster that it did not build"
        if need is Need.REBUILD and not self.may_rebuild:
            return "it takes a rebuild, which destroys all data; to allow that, give the fsid as `confirm` in pillar="
        if plan.data.image_size < base.data.image_size or plan.data.objects_size < base.data.objects_size:
            return "the test data would not fit"
        if _count_pgs_per_osd(plan) > max(MOST_PGS_PER_OSD, _count_pgs_per_osd(base)):
            return f"each OSD would have {_count_pgs_per_osd(plan):,.0f} placement groups"

        memory = _get_memory_per_drive(plan)
        spare_memory = MEMORY_SHARE * (plan.shape.memory_per_drive or 0)
        if memory > _get_memory_per_drive(base) and (is_existing or memory > spare_memory):
            return f"the OSDs of each drive would take {size_text(memory)}, which their hosts are not known to spare"

        lost = self.find_lost_data(need)
        if lost:
            more = f", and {len(lost) - 1} more" if len(lost) > 1 else ""
            return f"it takes {need}, which would harm what cephra did not make: {lost[0]}{more}"
        return None


@dataclass(frozen=True)
class Space:
    """The part of the site's space that can be tried, as `cephra.studies.tuner.search.Space` describes it."""

    configurations: Configurations
    values: dict[str, list[str]]
    needs: dict[str, Need]
    left_out: dict[str, str]

    def plan(self, choice: Choice) -> Planned:
        return self.configurations.plan(choice)

    def need_from_site(self, choice: Choice) -> Need:
        return self.configurations.need_from_site(self.plan(choice).plan)

    def override(self, choice: Choice) -> Map:
        return self.configurations.override(choice)


def find_space(configurations: Configurations) -> Space:
    """Plan each value of the site's space by itself, and keep those that change something and can be tried."""
    site = configurations.site
    tune = site.resolved.settings.tune
    for name in tune.only or ():
        if name not in tune.space:
            raise CephraError(f"cephra.tune.only: the space has no {name}; {keys.suggest(name, tune.space)}")
    values: dict[str, list[str]] = {}
    needs: dict[str, Need] = {}
    left_out: dict[str, str] = {}
    for name, dimension in tune.dimensions.items():
        for value in dimension.values:
            try:
                if configurations.is_sites_own(name, value):
                    continue
                plan = configurations.plan({name: value}).plan
            except CephraError as error:
                left_out[f"{name}={value}"] = "; ".join(list_problems(error))
                continue
            need = configurations.need_from_site(plan)
            # An existing cluster's options need no change of their own, because they are set for each point.
            if need is not Need.NOTHING or plan.config != site.plan.config:
                needs[name] = max(need, needs.get(name, Need.NOTHING))
                values.setdefault(name, []).append(value)
    return Space(configurations, values, needs, left_out)


def _look_up(site_values: Map, key: str, default: str) -> str:
    """Give the site's value of a dotted key. An option of the OSDs may also be global, or have a twin for flash."""
    for_osds = [key, f"{key}_ssd"]
    for_all = [place.replace(".osd.", ".global.", 1) for place in for_osds]
    for place in (*for_osds, *for_all):
        if site_values.get(place) is not None:
            return str(site_values[place])
    return default


def _count_pgs_per_osd(plan: Plan) -> float:
    return sum((pool.pg_num or 0) * pool.width for pool in plan.pools.values()) / plan.osds


def _get_memory_per_drive(plan: Plan) -> int:
    """Give the memory target of one drive's OSDs together. It is zero where cephadm shares the memory out."""
    for who in ("osd", "global"):
        target = plan.config.get(who, {}).get("osd_memory_target")
        if target and target.isdigit():
            return int(target) * plan.layout.osds_per_drive
    return 0
