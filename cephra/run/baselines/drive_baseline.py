"""fio on the bare drives, all at once and each alone. Drives that have become OSDs keep their earlier figures."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial

from cephra.diagnosis import baseline_findings
from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.node.inventory.types import Drive
from cephra.plan import points
from cephra.plan.deviation import Deviation
from cephra.results import figures, iterations, record
from cephra.results.types import Result
from cephra.results.validation import checked
from cephra.run.baselines import preconditioning, steady
from cephra.run.measure import checks, load, measuring
from cephra.run.session import Outcome, Session
from cephra.tools import fio
from cephra.tools.results import add_rates, combine

Drives = list[tuple[str, Drive]]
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

    assert session.recorder
    done = {name: result for (name, _), result in measuring.finished(session, "drive").items()}
    known = {(result["host"], result["drive"]) for result in done.values()}
    reused = len(in_use) - _reuse(
        session, [(host, drive) for host, drive in in_use if (host, drive["id"]) not in known]
    )
    if bare:
        with measuring.observed(session):
            _fill(session, bare)
            for name, test in points.drive_tests(session.plan.settings).items():
                _test(session, name, checked(test, Result, "cephra.baseline.drives"), bare, set(done))
    slow = list(baseline_findings.of_drives(measuring.finished(session, "drive").values(), session.resolved))
    session.recorder.note("findings", *slow)
    session.warnings += [] if session.is_accepting else baseline_findings.in_short(slow)  # whose verdict weighs them
    said = [f"measured {len(bare)} drives"] * bool(bare)
    said += [f"{len(in_use)} drives are OSDs, so {reused} of them keep their recorded figures"] * bool(in_use)
    return Outcome("; ".join(said), {"measured": len(bare)} if bare else {})


def _process(drive: Drive) -> str:
    return drive["path"].rpartition("/")[2]


def _run(
    session: Session,
    label: str,
    test: Mapping[str, object],
    drives: Drives,
    seconds: float = load.FILL_S,
    ramp_s: float = 0,
    evidence_s: float = 0,
) -> load.Load:
    common = {"kind": "drive", "test": test, "fsid": session.survey.fsid}
    requests: dict[str, list[dict[str, object]]] = {}
    for host, drive in drives:
        target = {
            "path": drive["path"],
            "id": drive["id"],
            "span": session.plan.settings.baseline.drives.span,
        }
        requests.setdefault(host, []).append({**common, **target, "name": _process(drive)})
    return load.run(session, label, requests, ramp_s + seconds, ramp_s, evidence_s=evidence_s)


def _fill(session: Session, drives: Drives) -> None:
    """A block that was never written reads back from the controller, not from flash."""
    assert session.recorder

    def fill() -> measuring.Results:
        if problems := _run(session, "filling the drives", fio.FILL, drives).problems:
            raise Problems(problems)
        return []

    precondition = session.plan.settings.baseline.drives.precondition
    for number in range(preconditioning.PASSES if precondition else 1):
        if (mark := f"drives, pass {number + 1}") not in session.recorder.noted("filled"):
            measuring.until_valid(session, "filling the drives", fill)
            session.recorder.note("filled", mark)
    if precondition:
        preconditioning.record_filled(session, drives)


def _turns(session: Session, drives: Drives) -> Iterator[tuple[bool, Drives]]:
    """All at once; then one drive of each host at a time, since hosts do not hold each other up."""
    yield False, drives
    by_host = [list(own) for _, own in itertools.groupby(drives, key=lambda pair: pair[0])]
    if session.plan.settings.baseline.drives.alone:
        for turn in itertools.zip_longest(*(own for own in by_host if len(own) > 1)):
            yield True, [pair for pair in turn if pair]


def _name(test: str, alone: bool, host: str, drive: Drive) -> str:
    return f"{test} {host} {drive['path']}{' alone' * alone}"


def _test(session: Session, name: str, test: Result, drives: Drives, done: set[str]) -> None:
    turns = [(alone, some) for alone, some in _turns(session, drives) if {_name(name, alone, *p) for p in some} - done]
    rounds: dict[tuple[str, str], list[float]] = {}
    if test.get("sync"):  # one I/O at a time neither crowds its host nor wears the drive's reserve
        turns = [turn for turn in turns if not turn[0]]
    elif turns and session.plan.settings.baseline.drives.precondition and "write" in test["mode"]:
        measuring.until_valid(
            session, f"preconditioning for {name}", partial(_precondition, session, name, test, drives, rounds)
        )
    for alone, some in turns:
        results = measuring.until_valid(session, name, partial(_measure, session, name, test, some, alone, rounds))
        which = f"{', '.join(sorted({_process(drive) for _, drive in some}))} alone" if alone else "together"
        session.progress.line(f"{name}, {counted(len(some), 'drive')} {which}: {figures.line(add_rates(results))}")


def _precondition(
    session: Session, name: str, test: Result, drives: Drives, rounds: dict[tuple[str, str], list[float]]
) -> measuring.Results:
    short: Result = {**test, "ramp_s": 0, "runtime_s": min(test["runtime_s"], steady.LONGEST_ROUND_S)}
    for number in range(1, steady.MOST_ROUNDS + 1):
        everything = _run(session, f"preconditioning for {name}, round {number}", short, drives, short["runtime_s"])
        for host, drive in drives:
            jobs, problems = everything.only((host, _process(drive))).clients(fio.parse)
            if problems or not (written := combine(jobs)["write"]):
                raise Problems(problems or [f"{host}: fio wrote nothing to {drive['path']}"])
            rounds.setdefault((host, drive["id"]), []).append(written["iops"])
        if all(map(steady.is_steady, rounds.values())):
            break
    return []


def _measure(
    session: Session,
    name: str,
    test: Result,
    drives: Drives,
    alone: bool,
    rounds: Mapping[tuple[str, str], list[float]],
) -> measuring.Results:
    everything = _run(session, name, test, drives, test["runtime_s"], test["ramp_s"], 0 if alone else test["runtime_s"])
    use, results = everything.window.means(), []
    for host, drive in drives:
        own = everything.only((host, _process(drive)))
        jobs, problems = own.clients(fio.parse)
        found = own.timed_checks(jobs, problems, test["jobs"], test["runtime_s"])
        found += [checks.in_flight(jobs, test["queue_depth"])] if all(check.passed for check in found) else []
        rates = rounds.get((host, drive["id"]))
        notes = [f"not steady after {len(rates)} rounds"] if rates and not steady.is_steady(rates) else []
        result: Result = {
            "kind": "drive",
            "name": _name(name, alone, host, drive),
            "host": host,
            "drive": drive["id"],
            "path": drive["path"],
            "model": drive["model"],
            "alone": alone,
            **test,
            **own.as_result([]),
            **checks.verdict(found, notes),
            "preconditioning_iops": rates,
            "use": {host: use[host]} if host in use else {},
            **combine(jobs),
        }
        result["share_of_data_sheet"] = (
            baseline_findings.share_of_rating(result, session.resolved) if result["valid"] else None
        )
        results.append((result, own.files()))
    return results


def _reuse(session: Session, drives: Drives) -> int:
    """Copy each drive's newest baseline on this cluster into the run. Returns how many had none."""
    assert session.recorder
    wanted = {(host, drive["id"]) for host, drive in drives}
    for run in record.newest_first(session.runs):
        if not wanted:
            break
        for copies in _copies(run, session.survey.fsid, frozenset(wanted)):
            session.keep(*copies)
            wanted -= {(result["host"], result["drive"]) for result, _ in copies}
    if wanted:
        names = ", ".join(f"{host} {drive}" for host, drive in sorted(wanted))
        missing = Deviation("baseline.drives", "measured", "none", f"OSDs without a recorded baseline: {names}")
        session.recorder.deviate(asdict(missing))
    return len(wanted)


def _copies(run: record.Run, fsid: str, wanted: frozenset[tuple[str, str]]) -> Iterator[measuring.Results]:
    """Host by host: the raw output of a thousand drives is over a gigabyte. Ends where the run is damaged."""
    with contextlib.suppress(CephraError, OSError):
        results = iterations.split(run.old_results())[0] if run.old_head().get("fsid") == fsid else []
        results = [r for r in results if r["kind"] == "drive" and r["valid"] and (r["host"], r["drive"]) in wanted]
        for host in dict.fromkeys(result["host"] for result in results):
            yield [_copy(run, result) for result in results if result["host"] == host]


def _copy(run: record.Run, result: Result) -> tuple[Result, dict[str, str]]:
    raw = {path.rpartition("/")[2]: (run.folder / path).read_text() for path in result["raw"]}
    return {"reused_from": run.id, **result, "samples": None, "evidence": None}, raw
