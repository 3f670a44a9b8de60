"""Each OSD's test of itself. Its figures are good for comparing OSDs, and for little else."""

from __future__ import annotations

import itertools
import time

from cephra.english import counted
from cephra.node.bench.osd_bench import TIMEOUT_S, Benched, Timed
from cephra.node.ceph.replies import models_and_serials
from cephra.plan.existing import unless
from cephra.results import figures, iterations
from cephra.results.types import Result
from cephra.results.validation import checked
from cephra.run.cluster.consent import HealthBetweenLoads
from cephra.run.session import Outcome, Session

EACH_S = 15
"""For the deadline: an OSD takes two or three seconds."""


def measure(session: Session) -> Outcome:
    plan, survey = session.plan, session.survey
    if not plan.settings.baseline.osds:
        return Outcome(f"left out, as this is {unless('osd_baseline')}" if survey.cluster else "not planned")
    if session.test:
        return Outcome(f"would test {counted(plan.osds, 'OSD')}", {"osds": plan.osds})
    session.progress.doing("each OSD by itself")
    started, deadline = time.time(), 600 + EACH_S * max(plan.shape.drives) * plan.layout.osds_per_drive
    health, answer = HealthBetweenLoads(session), {}
    for osds in _turns(session) if health.is_needed else [survey.measured_osds]:
        health.require()
        answer.update(session.on_admin("bench_osds", deadline, osds=osds))
    results = [
        {**_of_osd(session, name, osd), **_of_test(name, test, timed), "started": started, "ended": time.time()}
        for name, osd in checked(answer, dict[str, Benched], survey.admin).items()
        for test, timed in osd["tests"].items()
    ]
    kept = session.keep(*((checked(result, Result, survey.admin), {}) for result in results))
    session.warnings += [f"{each['name']}: {each['problems'][0]}" for each in kept if not each["valid"]]
    said = [
        f"{test} {figures.count(min(rates))} to {figures.count(max(rates))} IOPS"
        for test, own in iterations.grouped(iterations.valid(kept), lambda result: result["workload"]).items()
        if (rates := [each["write"]["iops"] for each in own if each["write"]])
    ]
    return Outcome(f"{counted(len(answer), 'OSD')}: {', '.join(said)}", {"osds": len(answer)})


def _turns(session: Session) -> list[list[int]]:
    """The measured OSDs, one of each host at a time."""
    measured = set(session.survey.measured_osds)
    by_host = [
        [number for number in numbers if number in measured or not measured]
        for numbers in session.on_admin("osd_hosts").values()
    ]
    return [[number for number in turn if number is not None] for turn in itertools.zip_longest(*by_host)]


def _of_osd(session: Session, name: str, osd: Benched) -> Result:
    survey, device = session.survey, osd["devices"].partition(",")[0]
    host = survey.minions().get(osd["host"], osd["host"])
    drives = [drive for drive in survey.drives(host) if device in drive["devices"]] if host in survey.inventory else []
    ids = models_and_serials(osd["device_ids"])
    found: Result = {"osd": name, "host": host, "path": drives[0]["path"] if drives else f"/dev/{device}"}
    serial = drives[0]["serial"] if drives else ids.get(device, ("", ""))[1]
    return {**found, "drive": serial} if serial else found


def _of_test(osd: str, test: str, timed: Timed) -> Result:
    common: Result = {"kind": "osd", "name": f"{test} {osd}", "workload": test, "block_size": timed["block_size"]}
    if not (seconds := timed["seconds"]):
        return {**common, "valid": False, "problems": [f"refused its test, or did not end it within {TIMEOUT_S} s"]}
    ios = timed["bytes"] // timed["block_size"]
    return {
        **common,
        "valid": True,
        "problems": [],
        "read": None,
        "write": {"ios": ios, "iops": ios / seconds, "bytes_per_s": timed["bytes"] / seconds, "lat_mean_s": None},
    }
