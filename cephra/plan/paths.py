"""The network paths that the baseline measures, in rounds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cephra.plan.roles import in_order


@dataclass(frozen=True)
class NetworkPath:
    network: str
    source: str
    target: str
    port: int = 0
    """Which of each host's addresses on that network, counted round."""


def rounds(
    daemons: Sequence[str],
    osds: Sequence[str],
    clients: Sequence[str],
    cluster_network: bool,
    ports: Mapping[tuple[str, str], int] | None = None,
) -> list[list[NetworkPath]]:
    """Both ways between each Ceph host and every other host. No host is twice in one round.

    `ports` counts a host's addresses on a network, where it has several.
    """
    scheduled = []
    meshes = {"public": in_order([*daemons, *clients]), **({"cluster": list(osds)} if cluster_network else {})}
    for network, hosts in meshes.items():
        count = {host: (ports or {}).get((host, network), 1) for host in hosts}
        for pairs in _round_robin(hosts):
            for port in range(max(count.values())):
                due = [(a, b) for a, b in pairs if (a in daemons or b in daemons) and port < max(count[a], count[b])]
                scheduled.append([NetworkPath(network, a, b, port) for a, b in due])
                scheduled.append([NetworkPath(network, b, a, port) for a, b in due])
    return [paths for paths in scheduled if paths]


def _round_robin(hosts: Sequence[str]) -> Iterator[list[tuple[str, str]]]:
    """As in a league: everyone meets everyone once, in as few rounds as can be."""
    seats = [*hosts, *[""] * (len(hosts) % 2)]
    for _ in seats[1:]:
        yield [(a, b) for a, b in zip(seats[: len(seats) // 2], reversed(seats), strict=False) if a and b]
        seats.insert(1, seats.pop())
