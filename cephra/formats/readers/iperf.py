"""iperf3's JSON, its stream of JSON events, and its text."""

from __future__ import annotations

import email.utils
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cephra.formats.readers.measurement import Measurement, Span
from cephra.tools import iperf
from cephra.tools.results import NoResult, find_documents, plausible, require_measurement

EVENT = re.compile(r'\{\s*"(?:event"\s*:\s*"|data"\s*:)')
SENT = "a server is not told what reaches its client, so that rate is what it sent"
SENT_ONLY = "it does not say what arrived, so the rate is what was sent"
_BEGINS = re.compile(r"iperf 3\.\d|Server listening on|Connecting to host")
_LINE = re.compile(
    r"\[ *(?P<stream>\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? +[\d.]+- *(?P<end>[\d.]+) +sec +[\d.]+ \w?Bytes +"
    r"(?P<rate>[\d.]+) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec(?P<rest>.*)"
)


def read_json(text: str) -> list[Measurement]:
    with plausible("iperf3"):
        tests = list(_of_events(find_documents(text, EVENT, iperf.DECODER))) or find_documents(
            text, iperf.START, iperf.DECODER
        )
        errors = {str(test["error"])[:200] for test in tests if "error" in test}
        notes = [f"a test is left out: {error}" for error in sorted(errors) if "server has terminated" not in error]
        return [_of_json(test, notes) for test in iperf.finished(tests)]


def _of_events(events: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """--json-stream gives the parts of a test's document one by one."""
    test: dict[str, Any] = {"intervals": []}
    for event in events:
        if event["event"] == "interval":
            test["intervals"].append(event["data"])
        elif event["event"] in ("start", "error", "end"):
            if event["event"] == "start" and len(test) > 1:
                yield test
                test = {"intervals": []}
            if event["event"] == "error" and test.get("end"):  # of the next test, which never began
                yield test
                test = {"intervals": []}
            test[event["event"]] = event["data"]
    if len(test) > 1:
        yield test


def _of_json(test: iperf.Test, notes: Sequence[str]) -> Measurement:
    (rates, is_sent), start = iperf.rates_of(test), test.get("start", {})
    span = None
    if began := start.get("timestamp", {}).get("timesecs"):
        sums = [each for key, each in test["end"].items() if key.startswith("sum")]
        span = Span(
            require_measurement(began), began + max(require_measurement(each.get("seconds", 0)) for each in sums)
        )
    # Client and server have the same cookie.
    identity = repr((start.get("cookie"), round(span.start / 86400) if span else rates) if "cookie" in start else test)
    return Measurement("iperf3", identity, rates=rates, span=span, notes=[*notes, *[SENT] * is_sent])


class _Sum(NamedTuple):
    """A line of a test's summary."""

    stream: str
    role: str | None
    end_s: float
    bits_per_s: float
    is_receivers: bool


def read_text(text: str) -> list[Measurement]:
    with plausible("iperf3"):
        found = [_of_text("\n".join(lines), sums) for lines, sums in _tests(text)]
    if not found:
        said = re.search(r"iperf3: (.{1,200})", text)
        raise NoResult(f"iperf3: {said[1]}" if said else "it has no summary of iperf3's, with `sender` or `receiver`")
    unfinished = 0 if "Server output:" in text else text.count("Accepted connection from") - len(found)
    if unfinished > 0:
        note = f"{unfinished} of the server's tests printed no summary, and are left out"
        found = [replace(each, notes=[*each.notes, note]) for each in found]
    return found


def _tests(text: str) -> Iterator[tuple[list[str], list[_Sum]]]:
    lines: list[str] = []
    sums: list[_Sum] = []
    in_summary = is_servers = False
    for line in text.splitlines():
        if sums and (_BEGINS.search(line) or "[ ID]" in line or "Server output:" in line):
            yield lines, sums
            lines, sums = [], []
        # --get-server-output repeats the test.
        is_servers = "Server output:" in line or (is_servers and not re.search("iperf Done|Connecting to host", line))
        if is_servers:
            continue
        if "[ ID]" in line:
            in_summary = any("- - - -" in before for before in lines[-2:])
        lines.append(line)
        if (found := _LINE.search(line)) and (each := _sum(found, in_summary)):
            sums.append(each)
    if sums:
        yield lines, sums


def bits_per_second(number: str, prefix: str, unit: str) -> float:
    """Return the rate that either iperf prints as `9.39 Gbits/sec`, or as `1.09 GBytes/sec`."""
    base, factor = (1024, 8) if unit == "Bytes" else (1000, 1)
    return require_measurement(float(number) * base ** " KMGT".index(prefix or " ") * factor)


def _sum(line: re.Match[str], in_summary: bool) -> _Sum | None:
    rate = bits_per_second(line["rate"], line["prefix"], line["unit"])
    side, loss = re.search(r"sender|receiver", line["rest"]), re.search(r"\(([\d.e+-]{1,12})%\)", line["rest"])
    if side:
        return _Sum(line["stream"], line["role"], float(line["end"]), rate, side[0] == "receiver")
    if in_summary and loss:  # UDP before iperf 3.2
        return _Sum(
            line["stream"], None, float(line["end"]), require_measurement(rate * (1 - float(loss[1]) / 100)), True
        )
    return None


def _of_text(text: str, sums: Sequence[_Sum]) -> Measurement:
    def rate(lines: Sequence[_Sum], is_receivers: bool) -> float:
        own = [line for line in lines if line.is_receivers == is_receivers]
        return sum(line.bits_per_s for line in [line for line in own if line.stream == "SUM"] or own)

    on_server = bool(re.search(r"Server listening on|Accepted connection|X-S\]", text))
    is_reverse = "Reverse mode" in text or (on_server and not rate(sums, True))
    by_key: dict[str, list[_Sum]] = {"bits_per_s": [], "reverse_bits_per_s": []}
    for line in sums:
        by_key[
            "reverse_bits_per_s" if line.role in ("RX-C", "TX-S") or (is_reverse and not line.role) else "bits_per_s"
        ].append(line)
    rates = {key: (rate(own, True) or rate(own, False)) if own else None for key, own in by_key.items()}
    notes = [SENT_ONLY] if any(own and not rate(own, True) for own in by_key.values()) else []
    if not on_server and "Connecting to host" not in text and not sums[0].role:
        notes.append("its first lines are missing, so the direction is taken to be from client to server")
    span = None
    if began := re.search(r"Time: (\w{3}, .{20} GMT)", text):
        start = email.utils.parsedate_to_datetime(began[1]).timestamp()
        span = Span(start, start + require_measurement(max(line.end_s for line in sums)))
    return Measurement("iperf3", " ".join(text.split()), rates=rates, span=span, notes=notes)
