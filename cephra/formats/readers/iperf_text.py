"""Reads iperf3's text, from a client or a server."""

from __future__ import annotations

import email.utils
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cephra.formats.readers.measurement import Measurement, Span
from cephra.tools.results import NoResult, plausible, require_measurement

SENT_ONLY_NOTE = "it does not say what arrived, so the rate is what was sent"
REVERSE_ROLES = ("RX-C", "TX-S")
"""With --bidir, these mark the streams that the client receives and the server transmits."""

_TEST_START = re.compile(r"iperf 3\.\d|Server listening on|Connecting to host")
_END_OF_SERVER_OUTPUT = re.compile(r"iperf Done|Connecting to host")
_SIGN_OF_SERVER = re.compile(r"Server listening on|Accepted connection|X-S\]")
_RATE_LINE = re.compile(
    r"\[ *(?P<stream>\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? +[\d.]+- *(?P<end>[\d.]+) +sec +[\d.]+ \w?Bytes +"
    r"(?P<rate>[\d.]+) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec(?P<rest>.*)"
)
_SIDE = re.compile(r"sender|receiver")
_LOSS = re.compile(r"\((?P<percent>[\d.e+-]{1,12})%\)")
_START_TIME = re.compile(r"Time: (?P<date>\w{3}, .{20} GMT)")
_ERROR = re.compile(r"iperf3: (?P<message>.{1,200})")
_PREFIX_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}


class _Total(NamedTuple):
    """A line of a test's summary."""

    stream: str
    role: str | None
    end_s: float
    bits_per_s: float
    is_receiver: bool


def read(text: str) -> list[Measurement]:
    """Return a measurement for each test that printed its summary."""
    with plausible("iperf3"):
        measurements = [_make_measurement("\n".join(lines), totals) for lines, totals in _split_into_tests(text)]
    if not measurements:
        error = _ERROR.search(text)
        if error:
            raise NoResult(f"iperf3: {error['message']}")
        raise NoResult("it has no summary of iperf3's, with `sender` or `receiver`")
    unfinished = text.count("Accepted connection from") - len(measurements)
    if unfinished > 0 and "Server output:" not in text:
        note = f"{unfinished} of the server's tests printed no summary, and are left out"
        return [replace(measurement, notes=[*measurement.notes, note]) for measurement in measurements]
    return measurements


def parse_rate(number: str, prefix: str, unit: str) -> float:
    """Return the bits per second that either iperf prints as `9.39 Gbits/sec`, or as `1.09 GBytes/sec`."""
    power = _PREFIX_POWERS[prefix]
    if unit == "Bytes":
        return require_measurement(float(number) * 1024**power * 8)
    return require_measurement(float(number) * 1000**power)


def _split_into_tests(text: str) -> Iterator[tuple[list[str], list[_Total]]]:
    """Yield the lines and the totals of each test that has a summary."""
    lines: list[str] = []
    totals: list[_Total] = []
    in_summary = False
    in_server_output = False
    for line in text.splitlines():
        is_table_heading = "[ ID]" in line
        begins_server_output = "Server output:" in line
        if totals and (_TEST_START.search(line) or is_table_heading or begins_server_output):
            yield lines, totals
            lines = []
            totals = []
        # --get-server-output repeats the test.
        if begins_server_output:
            in_server_output = True
        elif _END_OF_SERVER_OUTPUT.search(line):
            in_server_output = False
        if in_server_output:
            continue
        if is_table_heading:
            in_summary = any("- - - -" in previous for previous in lines[-2:])
        lines.append(line)
        total = _parse_total(line, in_summary)
        if total:
            totals.append(total)
    if totals:
        yield lines, totals


def _parse_total(text: str, in_summary: bool) -> _Total | None:
    """Parse a line of the summary. Return None for any other line, such as an interval's."""
    line = _RATE_LINE.search(text)
    if not line:
        return None
    rate = parse_rate(line["rate"], line["prefix"], line["unit"])
    side = _SIDE.search(line["rest"])
    if side:
        return _Total(line["stream"], line["role"], float(line["end"]), rate, is_receiver=side[0] == "receiver")
    # Before iperf 3.2, a UDP summary names no side, and gives what was sent and how much of it was lost.
    loss = _LOSS.search(line["rest"])
    if in_summary and loss:
        received_rate = require_measurement(rate * (1 - float(loss["percent"]) / 100))
        return _Total(line["stream"], None, float(line["end"]), received_rate, is_receiver=True)
    return None


def _make_measurement(text: str, totals: Sequence[_Total]) -> Measurement:
    on_server = bool(_SIGN_OF_SERVER.search(text))
    is_reverse_test = "Reverse mode" in text or (on_server and not _add_rates(totals, is_receiver=True))
    by_direction: dict[str, list[_Total]] = {"bits_per_s": [], "reverse_bits_per_s": []}
    for total in totals:
        is_reverse = total.role in REVERSE_ROLES if total.role else is_reverse_test
        direction = "reverse_bits_per_s" if is_reverse else "bits_per_s"
        by_direction[direction].append(total)
    rates: dict[str, float | None] = dict.fromkeys(by_direction)
    notes = []
    for direction, direction_totals in by_direction.items():
        if not direction_totals:
            continue
        rates[direction] = _add_rates(direction_totals, is_receiver=True)
        if not rates[direction]:
            rates[direction] = _add_rates(direction_totals, is_receiver=False)
            notes = [SENT_ONLY_NOTE]
    if not on_server and "Connecting to host" not in text and not totals[0].role:
        notes.append("its first lines are missing, so the direction is taken to be from client to server")
    identity = " ".join(text.split())
    return Measurement("iperf3", identity, rates=rates, span=_find_span(text, totals), notes=notes)


def _add_rates(totals: Sequence[_Total], is_receiver: bool) -> float:
    """Return the receiver's or the sender's rate: iperf3's own sum if there is one, or else that of the streams."""
    side_totals = [total for total in totals if total.is_receiver == is_receiver]
    sums = [total for total in side_totals if total.stream == "SUM"]
    return sum(total.bits_per_s for total in sums or side_totals)


def _find_span(text: str, totals: Sequence[_Total]) -> Span | None:
    start_time = _START_TIME.search(text)
    if not start_time:
        return None
    start = email.utils.parsedate_to_datetime(start_time["date"]).timestamp()
    return Span(start, start + require_measurement(max(total.end_s for total in totals)))
