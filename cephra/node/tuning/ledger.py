"""Turns knobs to the wanted values, and turns back those that are no longer wanted."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from cephra import files
from cephra.node.outcome import Change
from cephra.node.tuning import knobs

FOLDER = Path("/var/lib/cephra")
LASTING = "tuning"
"""The ledger of the site's tuning, which stays until a teardown."""
FOR_A_TEST = "tuning-for-a-test"
"""The ledger of what a workload sets for its own points."""


class Ledger:
    """The value that each knob had before cephra first turned it. It is written before the knob is."""

    def __init__(self, name: str) -> None:
        self._file = FOLDER / f"{name}.json"
        self._original: dict[str, str] = files.read_json(self._file) if self._file.exists() else {}

    def compare(self, wanted: Mapping[str, str]) -> list[Change]:
        """List the changes that would set the wanted knobs, and put back those that are no longer wanted."""
        changes = [
            Change(knob, _get(knob), original, partial(self._restore, knob))
            for knob, original in self._original.items()
            if knob not in wanted
        ]
        for knob, value in wanted.items():
            current = _get(knob)
            if current not in (None, value):
                changes.append(Change(knob, current, value, partial(self._turn, knob, str(current), value)))
        return changes

    def _turn(self, knob: str, current: str, value: str) -> None:
        self._original.setdefault(knob, current)
        self._save()
        _set(knob, value)

    def _restore(self, knob: str) -> None:
        if _get(knob) not in (None, self._original[knob]):
            _set(knob, self._original[knob])
        del self._original[knob]
        self._save()

    def _save(self) -> None:
        if self._original:
            files.write_json(self._file, self._original)
        else:
            self._file.unlink()


def _get(knob: str) -> str | None:
    kind, _, target = knob.partition(":")
    return knobs.KINDS[kind].get(target)


def _set(knob: str, value: str) -> None:
    kind, _, target = knob.partition(":")
    knobs.KINDS[kind].set(target, value)
