"""Reads the text of iperf 2, from a client or a server."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from cephra.formats.readers.iperf_text import SENT_ONLY_NOTE, parse_rate
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import NoResult, plausible

DEFAULT_PORT = "5001"
_LISTENING = re.compile(r"Server listening on \w+ port (?P<port>\d+)")
_CONNECTION = re.compile(r"\[ *(?P<stream>\*?\d+)\] local \S+ port (?P<port>\d+) connected with ")
_RATE = re.compile(
    r"\[ *(?P<stream>\*?\d+|SUM)\] +(?P<start>[\d.]+) ?- *[\d.]+ +sec +[\d.]+ \w?Bytes +"
    r"(?P<rate>[\d.]+) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec"
)


@dataclass
class _Test:
    """Streams that were connected before any of them reported."""

    is_reverse: dict[str, bool] = field(default_factory=dict)
    """By stream, whether it runs from the server to the client."""
    totals: dict[str, float | None] = field(default_factory=dict)
    """By stream, the rate in its last line. None if that is an interval's, and not the whole test's."""
    lines: list[str] = field(default_factory=list)


def read(text: str) -> list[Measurement]:
    """Return a measurement for each test that printed its totals."""
    with plausible("iperf 2"):
        tests = _split_into_tests(text)
    finished = [test for test in tests if test.totals and None not in test.totals.values()]
    if not finished:
        raise NoResult("iperf 2 printed no rate for a whole test")
    notes = []
    if len(finished) < len(tests):
        notes.append(f"{len(tests) - len(finished)} of iperf 2's tests printed no total, and are left out")
    return [_make_measurement(test, notes) for test in finished]


def _split_into_tests(text: str) -> list[_Test]:
    server_ports = set(_LISTENING.findall(text)) or {DEFAULT_PORT}
    tests = [_Test()]
    test_of_stream: dict[str, _Test] = {}
    first_is_incoming = None
    for line in text.splitlines():
        connection = _CONNECTION.search(line)
        rate = _RATE.search(line)
        if connection:
            if tests[-1].totals:
                tests.append(_Test())
            is_incoming = connection["port"] in server_ports
            if first_is_incoming is None:
                first_is_incoming = is_incoming
            # With --dualtest or --tradeoff, the server connects back to its client.
            tests[-1].is_reverse[connection["stream"]] = "(reverse)" in line or is_incoming != first_is_incoming
            test_of_stream[connection["stream"]] = tests[-1]
        elif rate:
            stream = rate["stream"]
            is_from_start = float(rate["start"]) == 0
            # After grep, no line tells of a new test but its total.
            if not test_of_stream and is_from_start and tests[-1].totals.get(stream) is not None:
                tests.append(_Test())
            total = parse_rate(rate["rate"], rate["prefix"], rate["unit"]) if is_from_start else None
            test = test_of_stream.get(stream, tests[-1])
            test.totals[stream] = total
        tests[-1].lines.append(line)
    return tests


def _make_measurement(test: _Test, notes: list[str]) -> Measurement:
    by_direction: dict[str, list[float]] = {}
    for stream, total in test.totals.items():
        if stream != "SUM" and total is not None:
            is_reverse = stream.startswith("*") or test.is_reverse.get(stream, False)
            direction = "reverse_bits_per_s" if is_reverse else "bits_per_s"
            by_direction.setdefault(direction, []).append(total)
    rates: dict[str, float | None] = {"bits_per_s": None, "reverse_bits_per_s": None}
    for direction, totals in by_direction.items():
        rates[direction] = sum(totals)
    # iperf's own sum takes in both directions, so it serves only where there is one.
    if "SUM" in test.totals and len(by_direction) < 2:
        direction = "reverse_bits_per_s" if "reverse_bits_per_s" in by_direction else "bits_per_s"
        rates[direction] = test.totals["SUM"]
    text = "\n".join(test.lines)
    if re.search(r"Sent \d+ datagrams", text) and "Server Report" not in text:
        notes = [*notes, SENT_ONLY_NOTE]
    identity = " ".join(text.split())
    return Measurement("iperf2", identity, rates=rates, notes=notes)
