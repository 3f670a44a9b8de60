"""Asks the minions what they are."""

from __future__ import annotations

import ipaddress
import time
from collections.abc import Mapping, Sequence

from cephra.errors import CephraError, Problems
from cephra.master import syncing
from cephra.master.fleet import Fleet
from cephra.node import version
from cephra.node.inventory.types import Inventory, InventoryReply
from cephra.plan import roles
from cephra.plan.cluster import tuning
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.results.validation import checked
from cephra.workspace import TREE


def survey(fleet: Fleet, resolved: Resolved, fsid: str, members: dict[str, list[str]], problems: list[str]) -> Survey:
    """Minions that give no inventory are left out of it, and named in `problems`."""
    hosts = roles.holders(members, "all")
    offsets = greet(fleet, roles.in_order([*hosts, *roles.holders(members, "monitoring")]), problems)
    arguments = {
        "selectors": dict.fromkeys(members["osd"], resolved.settings.drive_selector()),
        "tuning": tuning.wanted(resolved.settings),
        "fsid": fsid,
    }
    answers = fleet.try_call([name for name in offsets if name in hosts], "cephra_node.inventory", arguments, 300)
    problems += answers.problems()
    inventory: dict[str, Inventory] = {}
    for name in roles.in_order(answers.returned):
        try:
            facts = checked(answers.returned[name], InventoryReply, f"{name}: its inventory")
        except CephraError as error:
            problems.append(str(error))
        else:
            inventory[name] = {**facts, "clock_offset_s": offsets[name]}
    return Survey(fsid, members, inventory, str(resolved.ra_file) if resolved.ra_file else None)


def shared_networks(found: Survey, subnets: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Those in which each of these hosts has an address of its own, with the speed of the slowest. Fastest first."""
    speeds = {
        str(network): min(
            max((link["bits_per_s"] or 0 for link in found.links(host, network)), default=0) for host in subnets
        )
        for network in sorted(map(ipaddress.IPv4Network, set.intersection(*map(set, subnets.values()))))
        # A container engine's bridge has the same address on every host.
        if not network.is_loopback
        and len({link["address"] for host in subnets for link in found.links(host, network)}) >= len(subnets)
    }
    return dict(sorted(speeds.items(), key=lambda pair: -pair[1]))


def common_network(fleet: Fleet, resolved: Resolved, fsid: str, members: dict[str, list[str]]) -> str:
    """Of the IPv4 networks in which every host has an address, the one whose slowest link is fastest."""
    found = survey(fleet, resolved, fsid, members, problems := list[str]())
    if problems:
        raise Problems(problems)
    speeds = shared_networks(found, fleet.call(found.hosts("all"), "network.subnets"))
    if not speeds:
        raise CephraError("cephra.networks.public: is required, as the hosts share no IPv4 network")
    return next(iter(speeds))


def greet(fleet: Fleet, minions: Sequence[str], problems: list[str]) -> dict[str, float]:
    """Bring cephra's code on each minion up to date. Returns how far each clock is provably off."""
    offsets, outdated, silent = _hello(fleet, minions)
    problems += [f"{name}: the minion does not answer; is its salt-minion running?" for name in silent]
    if outdated:
        syncing.sync(fleet, outdated)
        again, outdated, silent = _hello(fleet, outdated)
        offsets |= again
        problems += [
            f"{name}: does not run this master's cephra; restart its salt-minion" for name in outdated + silent
        ]
    return offsets


def _hello(fleet: Fleet, minions: Sequence[str]) -> tuple[dict[str, float], list[str], list[str]]:
    code = [version.LIBRARY, version.adapters(TREE / "_modules", TREE / "_states", TREE / "_executors")]
    heard: dict[str, float] = {}
    asked = time.time()
    answers = fleet.try_call(
        minions,
        "cephra_node.hello",
        {},
        fleet.patience,
        on_return=lambda name, _: heard.update({name: time.time()}),
    )
    # A minion read its clock between the question and its answer. Only what lies outside of that is offset.
    offsets = {
        name: hello["time"] - min(max(hello["time"], asked), heard[name])
        for name, hello in answers.returned.items()
        if hello["code"] == code
    }
    outdated = [name for name in heard if name not in offsets]
    return offsets, outdated, sorted(answers.silent)
