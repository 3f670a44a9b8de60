"""Gives a run that measures no baselines the newest ones of the same hardware."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from cephra.errors import CephraError
from cephra.plan.survey import Survey
from cephra.results import iterations, record
from cephra.results.types import Result
from cephra.results.validation import checked
from cephra.run.session import Session

BULKY = ("raw", "commands", "checks", "samples", "evidence", "clock_offsets_s")
MEASURED_BY = {"drive": "cephra.drive_baseline", "network": "cephra.network_baseline", "osd": "cephra.osd_baseline"}


def adopt(session: Session) -> None:
    """Only the figures: the tools' output stays with the run that measured them."""
    assert session.recorder
    lacking = MEASURED_BY.keys() - {result["kind"] for result in session.recorder.each_result()}
    found = {}
    for run in record.newest_first(session.runs):
        if not lacking:
            break
        with contextlib.suppress(CephraError, OSError, KeyError, TypeError):
            for kind, results in _fitting(run, session.survey, sorted(lacking)):
                found[record.KINDS[kind]] = results
                lacking.remove(kind)
    session.recorder.freeze({record.BASELINES: found})


def _fitting(run: record.Run, survey: Survey, kinds: list[str]) -> Iterator[tuple[str, list[Result]]]:
    head = run.old_head()
    if not (kinds := [kind for kind in kinds if MEASURED_BY[kind] in head.get("measured", ())]):
        return
    stored, standing = run.stored("inventory.json"), iterations.valid(iterations.split(run.old_results())[0])
    before = Survey(head.get("fsid", ""), stored["roles"], stored["hosts"])

    def is_same(host: str, facts: Callable[[Survey, str], object]) -> bool:
        return host in before.inventory and host in survey.inventory and facts(before, host) == facts(survey, host)

    drives, links = ({host for host in survey.inventory if is_same(host, facts)} for facts in (_drives, _links))
    fits: dict[str, Callable[[Result], bool]] = {
        "drive": lambda result: result["host"] in drives,
        "network": lambda result: {result["source"], result["target"]} <= links,
        "osd": lambda result: before.fsid == survey.fsid and (result["host"] in drives or bool(survey.cluster)),
    }
    for kind in kinds:
        if results := [_slim(result, run) for result in standing if result["kind"] == kind and fits[kind](result)]:
            yield kind, results


def _drives(survey: Survey, host: str) -> object:
    return sorted((drive["id"], drive["model"], drive["firmware"]) for drive in survey.drives(host))


def _links(survey: Survey, host: str) -> object:
    """The ports, whatever addresses come and go on them."""
    return {(link["interface"], link["bits_per_s"], link["mtu"]) for link in survey.inventory[host]["addresses"]}


def _slim(result: Result, run: record.Run) -> Result:
    kept = {key: value for key, value in result.items() if key not in BULKY}
    return checked({"reused_from": run.id, **kept}, Result, run.folder)
