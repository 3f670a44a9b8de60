"""What a measurement did, in the words that name its part: `randwrite 4 KiB`."""

from __future__ import annotations

import math
from collections.abc import Iterable

from cephra.formats.readers.measurement import Workload
from cephra.tools.results import Client, Flow
from cephra.units import size_text

SIZE_TOLERANCE = 0.02
"""The relative error of a block size worked out from totals, which may have three digits, or count a ramp's I/Os."""


def describe_workload(client: Client, pattern: str | None = None) -> Workload:
    """Return the client's pattern and block sizes.

    `pattern` is fio's word for what the client did, such as `randread`, where the output tells that.
    """
    if not pattern:
        flows = {"reads": client.read, "writes": client.write}
        pattern = " and ".join(word for word, flow in flows.items() if flow)
    sizes = dict.fromkeys(_format_block_size(flow) for flow in client.flows)
    return Workload(pattern, "/".join(sizes))


def _format_block_size(flow: Flow) -> str:
    mean = max(flow.size / flow.ios, 1)
    power_of_two = 2 ** round(math.log2(mean))
    if math.isclose(mean, power_of_two, rel_tol=SIZE_TOLERANCE):
        return size_text(power_of_two)
    if flow.size % flow.ios == 0:
        return size_text(mean)
    return f"about {size_text(mean)}"


def format_workloads(workloads: Iterable[Workload]) -> str:
    """Return the distinct workloads as one text, such as `randread 4 KiB + write 4 MiB`."""
    return " + ".join(f"{workload.pattern} {workload.block_size}" for workload in dict.fromkeys(workloads))
