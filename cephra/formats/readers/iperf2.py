"""The text of iperf 2, from a client or a server."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from cephra.formats.readers.iperf import SENT_ONLY, bits_per_second
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import NoResult, plausible

DEFAULT_PORT = "5001"
_LISTENING = re.compile(r"Server listening on \w+ port (\d+)")
_CONNECTION = re.compile(r"\[ *(?P<stream>\*?\d+)\] local \S+ port (?P<port>\d+) connected with ")
_RATE = re.compile(
    r"\[ *(?P<stream>\*?\d+|SUM)\] +(?P<start>[\d.]+) ?- *[\d.]+ +sec +[\d.]+ \w?Bytes +"
    r"(?P<rate>[\d.]+) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec"
)


@dataclass
class _Test:
    """Streams that were connected before any of them reported."""

    is_reverse: dict[str, bool] = field(default_factory=dict)
    totals: dict[str, float | None] = field(default_factory=dict)
    """By stream, the rate in its last line. None if that is an interval's, and not the whole test's."""
    lines: list[str] = field(default_factory=list)


def read(text: str) -> list[Measurement]:
    with plausible("iperf 2"):
        tests = _tests(text)
    finished = [test for test in tests if test.totals and None not in test.totals.values()]
    if not finished:
        raise NoResult("iperf 2 printed no rate for a whole test")
    notes = []
    if len(finished) < len(tests):
        notes.append(f"{len(tests) - len(finished)} of iperf 2's tests printed no total, and are left out")
    return [_measurement(test, notes) for test in finished]


def _tests(text: str) -> list[_Test]:
    listening = set(_LISTENING.findall(text)) or {DEFAULT_PORT}
    tests = [_Test()]
    test_of_stream: dict[str, _Test] = {}
    first_is_incoming = None
    for line in text.splitlines():
        connection, rate = _CONNECTION.search(line), _RATE.search(line)
        if connection:
            if tests[-1].totals:
                tests.append(_Test())
            is_incoming = connection["port"] in listening
            if first_is_incoming is None:
                first_is_incoming = is_incoming
            # With --dualtest or --tradeoff, the server connects back to its client.
            tests[-1].is_reverse[connection["stream"]] = "(reverse)" in line or is_incoming != first_is_incoming
            test_of_stream[connection["stream"]] = tests[-1]
        elif rate:
            stream, is_from_start = rate["stream"], float(rate["start"]) == 0
            # After grep, no line tells of a new test but its total.
            if not test_of_stream and is_from_start and tests[-1].totals.get(stream) is not None:
                tests.append(_Test())
            total = bits_per_second(rate["rate"], rate["prefix"], rate["unit"]) if is_from_start else None
            test_of_stream.get(stream, tests[-1]).totals[stream] = total
        tests[-1].lines.append(line)
    return tests


def _measurement(test: _Test, notes: list[str]) -> Measurement:
    by_direction: dict[str, list[float]] = {}
    for stream, total in test.totals.items():
        if stream != "SUM" and total is not None:
            is_reverse = stream.startswith("*") or test.is_reverse.get(stream, False)
            by_direction.setdefault("reverse_bits_per_s" if is_reverse else "bits_per_s", []).append(total)
    rates: dict[str, float | None] = {"bits_per_s": None, "reverse_bits_per_s": None}
    for direction, totals in by_direction.items():
        rates[direction] = sum(totals)
    # Its own sum takes in both directions.
    if "SUM" in test.totals and len(by_direction) < 2:
        rates[next(iter(by_direction), "bits_per_s")] = test.totals["SUM"]
    text = "\n".join(test.lines)
    if re.search(r"Sent \d+ datagrams", text) and "Server Report" not in text:
        notes = [*notes, SENT_ONLY]
    return Measurement("iperf2", " ".join(text.split()), rates=rates, notes=notes)
