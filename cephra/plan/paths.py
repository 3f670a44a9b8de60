"""The network paths that the baseline measures, in rounds."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cephra.plan.roles import in_order

MOST_HOSTS = 500
"""Their mesh has a quarter of a million paths, and takes hours."""


@dataclass(frozen=True)
class NetworkPath:
    network: str
    source: str
    target: str
    port: int = 0
    """Which of each host's addresses on that network, counted round."""


def count(daemon_hosts: int, osd_hosts: int, hosts: int, cluster_network: bool) -> int:
    """Of the paths in `rounds`, where each host has one address on a network."""
    others = hosts - daemon_hosts
    return hosts * (hosts - 1) - others * (others - 1) + (osd_hosts * (osd_hosts - 1) if cluster_network else 0)


def rounds(
    daemons: Sequence[str],
    osds: Sequence[str],
    clients: Sequence[str],
    cluster_network: bool,
    ports: Mapping[tuple[str, str], int] | None = None,
    partners: int | None = None,
) -> list[list[NetworkPath]]:
    """Both ways between each Ceph host and every other host. No host is twice in one round.

    `ports` counts a host's addresses on a network, where it has several. With `partners`, each host meets only so many
    others, of any role.
    """
    scheduled, of_ceph = [], {*daemons, *(clients if partners else ())}
    meshes = {"public": in_order([*daemons, *clients]), **({"cluster": list(osds)} if cluster_network else {})}
    for network, hosts in meshes.items():
        own = {host: (ports or {}).get((host, network), 1) for host in hosts}
        for pairs in itertools.islice(_round_robin(hosts), partners):
            for port in range(max(own.values())):
                due = [(a, b) for a, b in pairs if (a in of_ceph or b in of_ceph) and port < max(own[a], own[b])]
                scheduled.append([NetworkPath(network, a, b, port) for a, b in due])
                scheduled.append([NetworkPath(network, b, a, port) for a, b in due])
    return [paths for paths in scheduled if paths]


def rings(scheduled: Sequence[Sequence[NetworkPath]], daemons: Sequence[str]) -> list[list[NetworkPath]]:
    """Each host sends to the one halfway round, which is likely on another switch.

    A load host with a slower link would hold a Ceph host back, so those have a ring of their own too.
    """
    members: dict[str, set[str]] = {}
    for path in itertools.chain(*scheduled):
        members.setdefault(path.network, set()).add(path.source)
    found = []
    for network, everyone in members.items():
        for hosts in dict.fromkeys((tuple(in_order(everyone)), tuple(in_order(everyone & set(daemons))))):
            if len(hosts) > 1:
                across = hosts[len(hosts) // 2 :] + hosts[: len(hosts) // 2]
                found.append([NetworkPath(network, *ends) for ends in zip(hosts, across, strict=True)])
    return found


def _round_robin(hosts: Sequence[str]) -> Iterator[list[tuple[str, str]]]:
    """As in a league: everyone meets everyone once, in as few rounds as can be."""
    seats = [*hosts, *[""] * (len(hosts) % 2)]
    for _ in seats[1:]:
        yield [(a, b) for a, b in zip(seats[: len(seats) // 2], reversed(seats), strict=False) if a and b]
        seats.insert(1, seats.pop())
