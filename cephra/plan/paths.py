"""The network paths that the baseline measures, in rounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cephra.plan.roles import in_order


@dataclass(frozen=True)
class NetworkPath:
    network: str
    source: str
    target: str


def rounds(
    daemons: Sequence[str], osds: Sequence[str], clients: Sequence[str], cluster_network: bool
) -> list[list[NetworkPath]]:
    """Each Ceph host to each other, and each load host to each OSD host. No host is twice in one round."""
    pairs = [
        NetworkPath("public", source, target)
        for source in in_order([*daemons, *clients])
        for target in (daemons if source in daemons else osds)
    ]
    if cluster_network:
        pairs += [NetworkPath("cluster", source, target) for source in osds for target in osds]
    scheduled: list[list[NetworkPath]] = []
    busy: list[set[str]] = []
    for path in pairs:
        if path.source != path.target:
            ends = {path.source, path.target}
            free = next((index for index, hosts in enumerate(busy) if hosts.isdisjoint(ends)), len(busy))
            if free == len(busy):
                scheduled.append([])
                busy.append(set())
            scheduled[free].append(path)
            busy[free] |= ends
    return scheduled
