"""Brings the files of older runs up to what this release writes, as they are read. The folder is never changed.

A key that was merely added later needs nothing here if its field has a default. Each function returns a new document,
and changes no value of this release. Two gaps of the first release take other files to fill, so `Run` does that: its
plans lack `paper`, and its heads `result_count`.
"""

from __future__ import annotations

from cephra.results.validation import Document

WHOLE_NUMBERS = ("read_percent", "ramp_s", "runtime_s")
"""Keys of a point that the format allows to be written like `70.0`."""

_ANY_RESULT: Document = {"workload": "", "started": 0.0, "ended": 0.0}
_LOAD: Document = {"mode": "", "block_size": 0, "queue_depth": 1, "ramp_s": 0, "runtime_s": 0}
_POINT: Document = {**_LOAD, "workload": "", "tool": "", "read_percent": None, "clients": 1, "pool": ""}
_NO_OUTAGE: Document = {
    "stopped": {"host": "", "osds": [], "at": None},
    "events_s": {},
    "phases": {},
    "timeline": {"at_s": [], "iops": [], "lat_p99_s": [], "unclean_pgs": []},
}
BLANKS: dict[str, Document] = {
    "ceph": _POINT,
    "failure": {**_POINT, **_NO_OUTAGE},
    "drive": {**_LOAD, "jobs": 1, "host": "", "drive": "", "path": "", "model": "", "alone": False},
    "osd": {"osd": "", "host": "", "path": "", "block_size": 0},
    "network": {"source": "", "target": "", "streams": 0, "runtime_s": 0},
}
"""By kind, what stands in for the required fields that format 1 lets a stored result lack.

A valid result must still have all that it is shown or judged by: `documents.NEEDED` lists that.
"""


def upgrade_head(head: Document) -> Document:
    """Upgrade `run.json`."""
    # Before runs said whether they were from the lab, only the name of the lab's RA told that.
    upgraded = {"lab": head["ra"] == "lab", **head}
    if isinstance(head.get("acceptance"), list):
        upgraded["acceptance"] = [_upgrade_outcome(outcome) for outcome in head["acceptance"]]
    return upgraded


def _upgrade_outcome(outcome: object) -> object:
    """The first release stored neither the verdict of a threshold nor the doubts on it."""
    if not isinstance(outcome, dict):
        return outcome
    verdict = "met" if outcome.get("met") else "missed"
    return {"verdict": verdict, "doubts": [], **outcome}


def upgrade_result(result: Document) -> Document:
    """Upgrade a file of `results/`, or an entry of `baselines.json`."""
    return _with_whole_numbers({**_ANY_RESULT, **BLANKS.get(result["kind"], {}), **result})


def upgrade_point(point: Document) -> Document:
    """Upgrade a point of `plan.json`, or a load beside another."""
    return _with_whole_numbers({**_POINT, **point})


def _with_whole_numbers(load: Document) -> Document:
    for key in WHOLE_NUMBERS:
        number = load.get(key)
        if isinstance(number, float) and number.is_integer():
            load[key] = int(number)
    return load
