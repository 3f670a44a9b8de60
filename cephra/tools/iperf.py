"""iperf3: its arguments and its result."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from cephra.tools.results import NoResult, documents, measured, plausible

PORT = 5299
"""Not the usual 5201, where the distribution's own service may listen."""
START = re.compile(r'\{\s*"(?:start|intervals|end|error)"\s*:')


def server(address: str) -> list[str]:
    return ["iperf3", "--server", "--one-off", "--json", "--bind", address, "--port", str(PORT)]


def client(source: str, target: str, seconds: int, streams: int) -> list[str]:
    path = ["--client", target, "--bind", source, "--port", str(PORT), "--connect-timeout", "5000"]
    return ["iperf3", "--json", *path, "--time", str(seconds), "--parallel", str(streams)]


def parse(text: str) -> float:
    """Bits a second that the server received."""
    if (rate := parts(text)[0]["bits_per_s"]) is None:
        raise NoResult("iperf3 sent nothing to its server")
    return rate


def parts(text: str) -> list[dict[str, float | None]]:
    """For each test in `text`, what the server received and what the client did (`reverse_bits_per_s`)."""
    with plausible("iperf3"):
        if tests := [_rates(document) for document in documents(text, START)]:
            return tests
    raise NoResult("iperf3 printed no result")


def _rates(document: Mapping[str, Any]) -> dict[str, float | None]:
    if "error" in document:
        raise NoResult(f"iperf3: {document['error']}")
    end, test = document["end"], document.get("start", {}).get("test_start", {})
    if "sum_received" not in end and "lost_percent" in end.get("sum", {}):  # UDP, before iperf 3.11
        received = end["sum"]["bits_per_second"] * (1 - end["sum"]["lost_percent"] / 100)
    else:
        received = end["sum_received"]["bits_per_second"]
    if test.get("reverse"):
        return {"bits_per_s": None, "reverse_bits_per_s": measured(received)}
    back = end.get("sum_received_bidir_reverse")
    return {"bits_per_s": measured(received), "reverse_bits_per_s": back and measured(back["bits_per_second"])}
