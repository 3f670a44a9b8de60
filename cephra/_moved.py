"""Keeps the names of earlier releases working: the table of what has moved, and the import hook that reads it.

An entry is a module, or a name in one as `module:name`. A module's entry covers the names that have none of their own.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

MOVED = {
    "importers.options:SECRET_NAME": "tools.masking:SECRET_NAME",
    "importers.options:SECRET_VALUE": "tools.masking:SECRET_VALUE",
    "node.ceph.bootstrap": "node.ceph.build.bootstrap",
    "node.ceph.config": "node.ceph.build.config",
    "node.ceph.crush:Entry": "node.ceph.replies:CrushDump",
    "node.ceph.discovery:Entry": "node.ceph.replies:OsdMetadata",
    "node.ceph.health:SECRET": "tools.masking:SECRET_NAME",
    "node.ceph.hosts": "node.ceph.build.hosts",
    "node.ceph.keys": "node.ceph.build.keys",
    "node.ceph.osds": "node.ceph.build.osds",
    "node.ceph.osds:Host": "node.pillar:OsdHost",
    "node.ceph.pools": "node.ceph.build.pools",
    "node.ceph.removal": "node.ceph.build.removal",
    "node.ceph.restart": "node.ceph.build.restart",
    "node.ceph.services": "node.ceph.build.services",
    "node.client": "node.bench.client",
    "node.client:STATE": "node.bench.images:STATE",
    "node.control": "node.bench.control",
    "node.disks.release:release": "node.disks.release:erase_osd_drives",
    "node.drives": "node.disks.drives",
    "node.gate": "node.bench.gate",
    "node.guard": "node.disks.guard",
    "node.host": "node.inventory.host",
    "node.inventory:CEPH_HOME": "node.inventory.collect:CEPH_HOME",
    "node.inventory:clusters": "node.inventory.collect:clusters",
    "node.inventory:take": "node.inventory.collect:take",
    "node.load": "node.bench.load",
    "node.observer": "node.bench.observer",
    "node.observer:observe": "_compat.node:observe",
    "node.tasks": "node.bench.tasks",
    "node.tasks:PlainReader": "drivers.task:PlainReader",
    "node.tasks:Reader": "drivers.task:Reader",
    "node.usage": "node.bench.usage",
    "plan.changeover": "plan.experiments.changeover",
    "plan.existing:Cluster": "node.inventory.types:ExistingCluster",
    "plan.experiment": "plan.experiments.experiment",
    "plan.layout": "plan.cluster.layout",
    "plan.options": "plan.cluster.options",
    "plan.schedule": "plan.experiments.schedule",
    "plan.share": "plan.minion_pillar",
    "plan.sizing": "plan.cluster.sizing",
    "plan.specs": "plan.cluster.specs",
    "plan.tuning": "plan.cluster.tuning",
    "plan.verdicts": "plan.cluster.verdicts",
    "ra.acceptance": "ra.sections.acceptance",
    "ra.design": "ra.sections.design",
    "ra.experiment": "ra.sections.experiment",
    "ra.fields": "ra.sections.fields",
    "ra.method": "ra.sections.method",
    "ra.method:BlockMode": "ra.sections.workload:BlockMode",
    "ra.method:MIXES": "ra.sections.workload:MIXES",
    "ra.method:Failure": "ra.sections.studies:Failure",
    "ra.method:Latency": "ra.sections.studies:Latency",
    "ra.method:LatencyLimit": "ra.sections.studies:LatencyLimit",
    "ra.method:OBJECT_MODES": "_compat.run:OBJECT_MODES",
    "ra.planning": "ra.sections.planning",
    "ra.servers": "ra.sections.servers",
    "ra.site": "ra.sections.site",
    "report.acceptance": "report.model.acceptance",
    "report.analysis": "report.model.analysis",
    "report.bottleneck": "diagnosis.bottleneck",
    "report.bottleneck:Strain": "diagnosis.bottleneck:Utilisation",
    "report.bundle": "export",
    "report.bundle.cluster": "export.cluster",
    "report.bundle.folder": "export.folder",
    "report.bundle.forms": "export.forms",
    "report.bundle.hosts": "export.hosts",
    "report.bundle.load": "export.load",
    "report.bundle.load:rados": "drivers.rados:rados",
    "report.bundle.load:to_read": "_compat.run:to_read",
    "report.bundle.load:write_limit": "_compat.run:write_limit",
    "report.charts": "report.html.charts",
    "report.charts:LOGARITHMIC_FROM": "report.html.drawing:LOGARITHMIC_FROM",
    "report.compare": "report.model.compare",
    "report.compare:Point": "_compat.report:Row",
    "report.compare_text": "report.text.compare_text",
    "report.curves": "diagnosis.curves",
    "report.curves:Row": "_compat.report:Row",
    "report.curves:Spot": "diagnosis.curves:CurvePoint",
    "report.experiment": "report.sections.experiment",
    "report.experiment:Entry": "_compat.report:Row",
    "report.experiment_charts": "report.html.experiment_charts",
    "report.experiment_charts:Entry": "_compat.report:Row",
    "report.export": "report.text.export",
    "report.follow": "report.html.follow",
    "report.found": "report.sections.found",
    "report.layout": "report.text.layout",
    "report.page": "report.html.page",
    "report.plan_text": "report.text.plan_text",
    "report.published": "report.sections.published",
    "report.published:TEST": "plan.published:TEST",
    "report.recent": "report.html.recent",
    "report.rig": "diagnosis.hardware",
    "report.rig:Rig": "diagnosis.hardware:Hardware",
    "report.rig:Row": "_compat.report:Row",
    "report.run_text": "report.text.run_text",
    "report.run_text:Result": "_compat.report:Row",
    "report.run_text:by_drive_test": "report.model.baselines:by_drive_test",
    "report.run_text:grouped": "_compat.report:grouped",
    "report.run_text:split_notes": "report.model.caveats:split_notes",
    "report.significance": "results.significance",
    "report.size": "sizing",
    "report.size.basis": "sizing.basis",
    "report.size.count": "sizing.count",
    "report.size.text": "sizing.text",
    "report.size.text:Row": "_compat.report:Row",
    "report.studies": "report.sections.studies",
    "report.studies:thin_tails": "report.model.caveats:thin_tails",
    "report.summary": "report.text.summary",
    "report.tables": "report.sections.tables",
    "report.tables:Result": "_compat.report:Row",
    "report.tables:drive_groups": "_compat.report:drive_groups",
    "report.tables:network_groups": "_compat.report:network_groups",
    "report.tables:rate_of": "report.model.baselines:rate_of",
    "report.tables:table": "report.text.layout:tabulate",
    "report.tool_files": "readers.tool_files",
    "report.tool_files:FIO_TEXT": "readers.fio_text:MARKS",
    "report.tool_files:IPERF_TEXT": "readers.iperf:TEXT_MARKS",
    "report.tool_files:RADOS": "readers.ceph_tools:RADOS_MARKS",
    "run.account": "master.account",
    "run.attempt": "run.measure.attempt",
    "run.benchmark": "run.studies.benchmark",
    "run.benchmark:PREREQUISITES": "_compat.run:PREREQUISITES",
    "run.benchmark:WAITED_FOR": "_compat.run:WAITED_FOR",
    "run.bracket": "run.studies.bracket",
    "run.bus": "master.bus",
    "run.ceph_salt": "master.ceph_salt",
    "run.check": "run.cluster.check",
    "run.checks": "run.measure.checks",
    "run.clean": "run.cluster.clean",
    "run.clocks": "run.sampling.clocks",
    "run.conditions": "run.measure.conditions",
    "run.converge": "run.cluster.converge",
    "run.dataset": "run.measure.dataset",
    "run.delivery": "run.sampling.delivery",
    "run.demands": "run.measure.demands",
    "run.drive_baseline": "run.baselines.drive_baseline",
    "run.drop_in": "master.drop_in",
    "run.experiment": "run.studies.experiment",
    "run.failure": "run.studies.failure",
    "run.failure:fio": "drivers.rbd:fio",
    "run.figures": "results.figures",
    "run.findings": "run.baselines.findings",
    "run.fleet": "master.fleet",
    "run.guest": "run.cluster.guest",
    "run.iterations": "results.iterations",
    "run.lead": "run.measure.lead",
    "run.load": "run.measure.load",
    "run.load:run": "_compat.run:run_load",
    "run.master": "master.config",
    "run.measuring": "run.measure.measuring",
    "run.monitoring": "run.cluster.monitoring",
    "run.network_baseline": "run.baselines.network_baseline",
    "run.experiment:GOES_BACK": "run.studies.switch:GOES_BACK",
    "run.outage": "run.studies.outage",
    "run.phases": "run.studies.phases",
    "run.pillar": "master.pillar",
    "run.ranking": "results.ranking",
    "run.record": "results.record",
    "run.rendering": "master.rendering",
    "run.replay": "run.sampling.replay",
    "run.reporter": "run.sampling.reporter",
    "run.restart": "run.cluster.restart",
    "run.restore:expect_stopped": "_compat.run:expect_stopped",
    "run.restore:places": "_compat.run:places",
    "run.search": "run.studies.search",
    "run.shortening": "run.measure.shortening",
    "run.steady": "run.baselines.steady",
    "run.stopping": "results.stopping",
    "run.store": "master.store",
    "run.steps:BOOTSTRAP_S": "plan.loads.duration:BOOTSTRAP_S",
    "run.steps:OSDS_S": "plan.loads.duration:OSDS_S",
    "run.surveying": "run.cluster.surveying",
    "run.sweep": "run.studies.sweep",
    "run.switch": "run.studies.switch",
    "run.syncing": "master.syncing",
    "run.teardown": "run.cluster.teardown",
    "run.telemetry": "run.sampling.telemetry",
    "run.window": "run.sampling.window",
    "run.wipe": "run.cluster.wipe",
    "tools.fio_json:UNKNOWN_ETA": "readers.fio:UNKNOWN_ETA",
    "tools.fio_json:parts": "readers.fio:parts",
}

PREFIX = "cephra."
_LOST_A_NAME = {old.partition(":")[0] if ":" in old else old.rpartition(".")[0] for old in MOVED}


def _home(module: str, name: str) -> tuple[ModuleType, str]:
    """Where a name of an old module is today."""
    new_module, _, new_name = (MOVED.get(f"{module}:{name}") or MOVED[module]).partition(":")
    return importlib.import_module(PREFIX + new_module), new_name or name


def _lost_name(module: str, name: str) -> object:
    if f"{module}.{name}" in MOVED:
        return importlib.import_module(f"{PREFIX}{module}.{name}")
    if f"{module}:{name}" in MOVED or module in MOVED:
        return getattr(*_home(module, name))
    raise AttributeError(f"module '{PREFIX}{module}' has no attribute '{name}'")


class _OldModule(ModuleType):
    """Reads and writes go to today's module, so that a test can still replace a name in it."""

    def __getattr__(self, name: str) -> object:
        return _lost_name(self.__name__.removeprefix(PREFIX), name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__") or isinstance(value, _OldModule):
            super().__setattr__(name, value)
        else:
            setattr(*_home(self.__name__.removeprefix(PREFIX), name), value)

    def __delattr__(self, name: str) -> None:
        delattr(*_home(self.__name__.removeprefix(PREFIX), name))

    @property
    def __dict__(self) -> dict[str, object]:  # type: ignore[override]
        module = self.__name__.removeprefix(PREFIX)
        renamed = [old.partition(":")[2] for old in MOVED if old.startswith(f"{module}:")]
        today = importlib.import_module(PREFIX + MOVED[module])
        return {**vars(today), **{name: _lost_name(module, name) for name in renamed}}


class _OldModuleLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = importlib.import_module(self.name).__doc__

    def get_code(self, fullname: str) -> CodeType | None:
        """For `python -m`."""
        return super().get_code(self.name)


class _LostNamesLoader(SourceFileLoader):
    """For a module that is still where it was."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_lost_name, self.name.removeprefix(PREFIX))
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(fullname: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        module = fullname.removeprefix(PREFIX)
        if module == fullname:
            return None
        if module in MOVED:
            new = importlib.import_module(PREFIX + MOVED[module])
            loader = _OldModuleLoader(new.__name__, str(new.__file__))
            return ModuleSpec(fullname, loader, origin=new.__file__, is_package=hasattr(new, "__path__"))
        if module in _LOST_A_NAME and (spec := PathFinder.find_spec(fullname, path)):
            spec.loader = _LostNamesLoader(fullname, str(spec.origin))
            return spec
        return None


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
