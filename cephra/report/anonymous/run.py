"""A run as an anonymous report reads it.

The text is hidden before any report is made of it. So no format, chart or later section can show what was hidden.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, cast

from cephra.diagnosis.analysis import Analysis
from cephra.node.ceph.replies import models_and_serials
from cephra.node.inventory.host import short_name
from cephra.ra.sections.design import OwnHardware
from cephra.report.anonymous.stand_ins import StandIns
from cephra.results.folder import Shown
from cephra.results.record import Run
from cephra.results.samples import EvidenceRow
from cephra.results.types import Result

NOWHERE = Path(os.devnull, "anonymous")
"""A folder that cannot exist. Whatever looks past the methods below, as for the logo or the log, finds nothing."""


class AnonymousRun(Run):
    def __init__(self, run: Run) -> None:
        super().__init__(NOWHERE)
        self._run = run
        analysis = Analysis(run)
        stored = {name: run.stored(name) for name in ("settings.json", "inventory.json", "plan.json", "run.json")}
        shown = analysis.run

        # These say who made the run and why. A stand-in would be of no use to a reader.
        stored["settings.json"].pop("report", None)
        stored["settings.json"].get("run", {}).pop("labels", None)
        stored["run.json"]["labels"] = shown["labels"] = {}

        self._stand_ins = StandIns(_networks(analysis))
        _name_hardware(self._stand_ins, analysis)
        _name_tests(self._stand_ins, analysis)
        self._stand_ins.learn([stored["inventory.json"], stored["settings.json"]])
        self._stand_ins.learn({key: shown.get(key) for key in ("cluster", "versions", "releases", "folder", "ra")})

        self._stored = self._stand_ins.hide(stored)
        self._shown: Shown = self._stand_ins.hide(shown)
        self.id = self._shown["id"]
        measured = (*shown["points"], *shown["retried"], *shown["drives"], *shown["failures"])
        self._by_evidence = {self._stand_ins.hide(result.get("evidence")): result for result in measured}

    def as_json(self) -> Shown:
        return self._shown

    def stored(self, name: str) -> Any:
        return self._stored[name]

    def evidence(self, result: Result) -> list[EvidenceRow]:
        rows = self._run.evidence(self._by_evidence[result.get("evidence")])
        for row in rows:
            for osd in row.get("osds", {}).values():
                self._name_drive_of_osd(osd.get("device_ids", ""))
        self._stand_ins.learn(rows)
        return cast("list[EvidenceRow]", self._stand_ins.hide(rows))

    def is_held(self) -> bool:
        return self._run.is_held()

    def hide_hardware(self, hardware: OwnHardware) -> OwnHardware:
        """For the `own_hardware` of another site than the run's."""
        given = hardware.model_dump(mode="json")
        self._stand_ins.learn(given)
        return OwnHardware.model_validate(self._stand_ins.hide(given))

    def name_addresses(self, report: str) -> str:
        """The last step: in the finished report, give the renumbered addresses names like `network-1`."""
        return self._stand_ins.addresses.named(report)

    def _name_drive_of_osd(self, device_ids: str) -> None:
        """Keep the form `nvme0n1=MODEL_SERIAL`, from which a finding names a drive that no minion sees."""
        for model, serial in list(models_and_serials(device_ids).values())[:1]:
            if model:
                self._stand_ins.name("drive", serial)
                self._stand_ins.replace(device_ids, f"device=model_{self._stand_ins.hide(serial)}")


def _networks(analysis: Analysis) -> list[str]:
    networks = [network for network in analysis.settings["networks"].values() if network]
    if cluster := analysis.survey.cluster:
        networks += [network for own in cluster["networks"].values() for network in own]
    return networks


def _name_hardware(stand_ins: StandIns, analysis: Analysis) -> None:
    survey = analysis.survey
    for minion, facts in survey.inventory.items():
        hostname = facts.get("hostname", "")
        stand_ins.name("host", minion, hostname, short_name(hostname), short_name(minion))
    others = [*survey.hosts("monitoring"), *analysis.rig.osd_hosts]
    if survey.cluster:
        others += [*survey.cluster["hosts"], *survey.cluster["monitors"]]
    for host in others:
        stand_ins.name("host", short_name(host), host)

    for facts in survey.inventory.values():
        for drive in facts["drives"]:
            stand_ins.name("drive", drive["serial"])
    for result in analysis.run["osd_bench"]:
        serial = result.get("drive") or ""
        if not serial.startswith("/"):
            stand_ins.name("drive", serial)


def _name_tests(stand_ins: StandIns, analysis: Analysis) -> None:
    plan, cluster = analysis.plan, analysis.survey.cluster
    stand_ins.name("ra", analysis.run["ra"])
    stand_ins.replace(plan["about"]["title"], "A reference architecture of the site's own")
    for point in (*plan["points"], *plan.get("left_out", ())):
        stand_ins.name("workload", point["workload"].rpartition("/")[2])  # an experiment puts `variant/` first
    for result in analysis.baselines["drives"]:
        stand_ins.name("drive-test", result.get("workload", ""))
    for pool in plan["pools"]:
        stand_ins.name("pool", pool)
    if cluster:
        stand_ins.name("rule", cluster["rule"]["name"])
        for other in cluster["pools"]:
            stand_ins.name("pool", other["name"])
    if experiment := plan.get("experiment"):
        stand_ins.name("experiment", experiment["name"])
        if experiment["title"]:
            stand_ins.replace(experiment["title"], "An experiment of the site's own")
        for variant in experiment["variants"]:
            stand_ins.name("variant", variant)
