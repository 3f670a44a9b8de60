"""Reads what `cephra-load` prints."""

from __future__ import annotations

import json
from dataclasses import replace

from cephra.model.figures import DIRECTIONS, Direction, Flows
from cephra.tools.generator.job import PROGRAM
from cephra.tools.results import Client, Flow, NoResult, Tally, plausible, require_measurement


class Reader:
    """Keeps the result, and of the live lines only the newest."""

    def __init__(self) -> None:
        self.rates: Flows = {}
        self.measured_s = 0.0
        self._kept = ""
        self._rest = ""

    def feed(self, text: str) -> None:
        *lines, self._rest = (self._rest + text).split("\n")
        for line in lines:
            if line.startswith('{"live"'):
                second = json.loads(line)
                self.rates = second["live"]
                self.measured_s = second["measured_s"]
            else:
                self._kept += f"{line}\n"

    def output(self) -> str:
        return self._kept + self._rest


def parse(text: str) -> list[Client]:
    """Read the result of one process. Raise NoResult if it has none."""
    with plausible(PROGRAM):
        result = json.loads(text.splitlines()[-1])["result"]
        seconds = require_measurement(result["seconds"])
        parts = {name: Tally(**tally).flow(seconds) for name, tally in result["parts"].items()}
        due: dict[Direction, Flow] = {}
        for direction in DIRECTIONS:
            # This tally also has what was due and not done in time, so only its latencies are taken.
            from_due = parts.pop(f"due {direction}", None)
            if from_due and direction in parts:
                due[direction] = replace(from_due, ios=parts[direction].ios, size=parts[direction].size)
        if not parts:
            statuses = ", ".join(f"{count:,} x {status}" for status, count in result["errors"].items())
            complaint = f"{PROGRAM} completed nothing after its ramp"
            if statuses:
                complaint += f": {statuses}"
            elif result["ran_out"]:
                complaint += ": it had nothing left to do"
            raise NoResult(complaint)
        client = Client(
            PROGRAM,
            read=parts.pop("read", None),
            write=parts.pop("write", None),
            started=require_measurement(result["started"]),
            due=due,
            parts=parts,
            errors=dict(result["errors"]),
            counts={name: int(count) for name, count in dict(result.get("counts", {})).items()},
            requests=int(result["requests"]),
            cores=require_measurement(result["cores"]),
            ran_out=bool(result["ran_out"]),
        )
        return [client]
