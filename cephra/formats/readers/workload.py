"""What a measurement did, in the words that name its part: `randwrite 4 KiB`."""

from __future__ import annotations

import math
from collections.abc import Iterable

from cephra.formats.readers.measurement import Workload
from cephra.tools.results import Client, Flow
from cephra.units import size_text

ROUNDING = 0.02
"""Of a size worked out from a tool's totals, which may have three digits, or count the I/Os of a ramp."""


def workload_of(client: Client, pattern: str | None = None) -> Workload:
    """`pattern` is fio's word for what the client did, such as `randread`, where the output tells that."""
    if not pattern:
        pattern = " and ".join(word for word, flow in (("reads", client.read), ("writes", client.write)) if flow)
    sizes = dict.fromkeys(_block_size(flow) for flow in client.flows)
    return Workload(pattern, "/".join(sizes))


def _block_size(flow: Flow) -> str:
    mean = max(flow.size / flow.ios, 1)
    power_of_two = 2 ** round(math.log2(mean))
    if math.isclose(mean, power_of_two, rel_tol=ROUNDING):
        return size_text(power_of_two)
    if flow.size % flow.ios == 0:
        return size_text(mean)
    return f"about {size_text(mean)}"


def workloads_text(workloads: Iterable[Workload]) -> str:
    return " + ".join(f"{each.pattern} {each.block_size}" for each in dict.fromkeys(workloads))
