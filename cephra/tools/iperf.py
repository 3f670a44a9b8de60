"""iperf3: its arguments and its result."""

from __future__ import annotations

import json

from cephra.tools.results import NoResult

PORT = 5299
"""Not the usual 5201, where the distribution's own service may listen."""


def server(address: str) -> list[str]:
    return ["iperf3", "--server", "--one-off", "--json", "--bind", address, "--port", str(PORT)]


def client(source: str, target: str, seconds: int, streams: int) -> list[str]:
    path = ["--client", target, "--bind", source, "--port", str(PORT), "--connect-timeout", "5000"]
    return ["iperf3", "--json", *path, "--time", str(seconds), "--parallel", str(streams)]


def parse(text: str) -> float:
    """Bits a second that the server received."""
    try:
        document = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        if "error" in document:
            raise NoResult(f"iperf3: {document['error']}")
        return float(document["end"]["sum_received"]["bits_per_second"])
    except (ValueError, KeyError) as error:
        raise NoResult("iperf3 printed no result") from error
