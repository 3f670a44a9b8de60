"""fio on the bare drives, all at once. Drives that have become OSDs keep the figures they had when bare."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.plan.deviation import Deviation
from cephra.run import figures, load, record
from cephra.run.session import Outcome, Session
from cephra.tools import fio
from cephra.tools.results import add_rates, combine

Drives = list[tuple[str, dict[str, Any]]]
"""Each with its host."""


def measure(session: Session) -> Outcome:
    survey, baseline = session.survey, session.plan.settings.baseline.drives
    bare = [(host, drive) for host in survey.hosts("osd") for drive in survey.new_drives(host)]
    in_use = [(h, drive) for h in survey.hosts("osd") for drive in survey.drives(h) if (h, drive) not in bare]
    if not baseline.tests:
        return Outcome("no tests planned")
    if session.test:
        listed = [f"{host} {drive['path']}" for host, drive in bare]
        return Outcome(f"would write to and measure {len(bare)} drives", {"drives": listed} if bare else {}, [], listed)

    reused = _reuse(session, in_use)
    if bare:
        # A block that was never written reads back from the controller, not from flash.
        if problems := _run(session, "filling the drives", fio.FILL, bare).problems:
            raise Problems(problems)
        for name, test in baseline.tests.items():
            timed = {**test.model_dump(), "ramp_s": int(baseline.ramp), "runtime_s": int(baseline.runtime)}
            _test(session, name, timed, bare)
    said = [f"measured {len(bare)} drives"] * bool(bare)
    said += [f"{len(in_use)} drives are OSDs, so {reused} of them keep their recorded figures"] * bool(in_use)
    return Outcome("; ".join(said), {"measured": len(bare)} if bare else {})


def _process(drive: Mapping[str, Any]) -> str:
    return str(drive["path"]).rpartition("/")[2]


def _run(session: Session, label: str, test: Mapping[str, Any], drives: Drives) -> load.Load:
    common = {"kind": "drive", "test": test, "fsid": session.survey.fsid}
    requests: dict[str, list[dict[str, Any]]] = {}
    for host, drive in drives:
        target = {
            "path": drive["path"],
            "id": drive["id"],
            "span": session.plan.settings.baseline.drives.span,
        }
        requests.setdefault(host, []).append({**common, **target, "name": _process(drive)})
    seconds = test["ramp_s"] + test["runtime_s"] if "runtime_s" in test else load.FILL_S
    return load.run(session, label, requests, seconds)


def _test(session: Session, name: str, test: Mapping[str, Any], drives: Drives) -> None:
    everything = _run(session, name, test, drives)
    results = []
    for host, drive in drives:
        own = everything.only((host, _process(drive)))
        jobs, problems = own.clients(fio.parse)
        problems = problems or load.short_of(jobs, test["jobs"], test["runtime_s"])
        where = {"host": host, "drive": drive["id"], "path": drive["path"], "model": drive["model"]}
        result = {
            "kind": "drive",
            "name": f"{name} {host} {drive['path']}",
            "workload": name,
            **where,
            **test,
        }
        results.append(({**result, **own.as_result(problems), **combine(jobs)}, own.files()))
    session.keep(*results)
    if faults := [problem for result, _ in results for problem in result["problems"]]:
        raise Problems(dict.fromkeys(faults))
    total = add_rates([result for result, _ in results])
    session.progress.line(f"{name}, {len(drives)} drives together: {figures.line(total)}")


def _reuse(session: Session, drives: Drives) -> int:
    """Copy each drive's newest baseline on this cluster into the run. Returns how many had one."""
    assert session.recorder
    wanted = {(host, drive["id"]) for host, drive in drives}
    for run in record.newest_first(session.runs):
        if not wanted:
            break
        try:
            if run.head().get("fsid") != session.survey.fsid:
                continue
            results = [each for each in run.results() if each["kind"] == "drive" and each["valid"]]
            copies = [_copy(run, each) for each in results if (each["host"], each["drive"]) in wanted]
        except (CephraError, OSError):
            continue  # a damaged run holds nothing to rely on
        session.keep(*copies)
        wanted -= {(result["host"], result["drive"]) for result, _ in copies}
    if wanted:
        names = ", ".join(f"{host} {drive}" for host, drive in sorted(wanted))
        missing = Deviation("baseline.drives", "measured", "none", f"OSDs without a recorded baseline: {names}")
        session.recorder.deviate(asdict(missing))
    return len(drives) - len(wanted)


def _copy(run: record.Run, result: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    raw = {path.rpartition("/")[2]: (run.folder / path).read_text() for path in result["raw"]}
    return {"reused_from": run.id, **result}, raw
