"""Drafts a site from the minions that answer: their likely roles, their networks and their blank drives."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import salt.config

from cephra.english import counted, some_of
from cephra.errors import CephraError
from cephra.formats.importers import pillar_text
from cephra.master import pillar
from cephra.master.fleet import Fleet
from cephra.node.ceph import releases
from cephra.node.inventory.types import Drive
from cephra.plan.survey import Survey
from cephra.ra.resolve import Layer, resolve
from cephra.ra.sections.fields import CONTROL
from cephra.ra.tree import Map
from cephra.run.cluster import surveying
from cephra.units import size_text

MONITORS = 3
SMALLEST_DRIVE = 2**28


class Draft(NamedTuple):
    site: Map
    notes: list[str]

    @property
    def text(self) -> str:
        """Salt runs Jinja on comments too, and hosts name their own drives."""
        notes = (CONTROL.sub(" ", note).replace("{", "(") for note in self.notes)
        return "".join(f"# {note}\n" for note in notes) + pillar_text.written(self.site)


def of_minions(config: Path, target: str, paths: str) -> Draft:
    """It only reads the hosts and their drives at `paths`, and brings cephra's code to their minions."""
    opts = salt.config.master_config(str(config))
    minions = pillar.matching(opts, target)
    if not minions:
        raise CephraError(f"No accepted minion matches {target!r}. See `salt-key -L`.")
    selection = resolve(Layer("draft", {"drives": {"paths": [paths], "min_size": SMALLEST_DRIVE}}))
    with contextlib.closing(Fleet(opts)) as fleet:
        survey = surveying.take_inventory(fleet, selection, "", {"osd": minions}, problems := list[str]())
        if not survey.inventory:
            raise CephraError(f"No minion can be drafted: {some_of(problems)}")
        found = of_survey(survey, fleet.call(list(survey.inventory), "network.subnets"))
    return Draft(found.site, [*found.notes, *(f"Left out: {problem}" for problem in problems)])


def of_survey(survey: Survey, subnets: Mapping[str, Sequence[str]]) -> Draft:
    hosts, facts = list(survey.inventory), survey.inventory
    in_cluster = [host for host in hosts if facts[host]["clusters"]]
    if admins := [host for host in hosts if facts[host].get("admin_key_type") is not None and in_cluster]:
        site: Map = {"roles": {"admin": [admins[0]], "client": [*([h for h in hosts if h not in in_cluster] or hosts)]}}
        site["existing"] = {"hosts": [*in_cluster]}
        return Draft(site, [f"Ceph runs on {some_of(in_cluster)}, so this site measures that cluster and builds none."])
    drives = _blank(survey)
    osds, others = list(drives), sorted((h for h in hosts if h not in drives), key=lambda host: facts[host]["cores"])
    if not osds:
        raise CephraError(f"No minion has a blank drive. {some_of([*_passed_over(survey, drives)])}".rstrip())
    has_own_monitors = len(others) > MONITORS
    mons = others[:MONITORS] if has_own_monitors else osds[: MONITORS if len(osds) >= MONITORS else 1]
    clients = [host for host in hosts if host in others and host not in mons] or osds
    networks: Map = {}
    notes = [f"{counted(len(osds), 'host')} with blank drives would hold the OSDs. Deploying erases the drives below."]
    if shared := surveying.shared_networks(survey, subnets):
        networks["public"] = public = next(iter(shared))
        between = surveying.shared_networks(survey, {host: subnets[host] for host in osds})
        if own := [name for name, speed in between.items() if name not in shared and speed >= shared[public]]:
            networks["cluster"] = own[0]
        notes += [f"The hosts also share {some_of(list(shared)[1:])}."] if len(shared) > 1 else []
    else:
        notes.append("The hosts share no IPv4 network. Give networks.public.")
    chosen = [drive for own in drives.values() for drive in own]
    key = "serials" if all(drive["serial"] for drive in chosen) else "paths"
    site = {
        "roles": {"mon": [*mons], "osd": [*osds], "client": [*clients]},
        **({"networks": networks} if networks else {}),
        "drives": {key: list(dict.fromkeys(drive["serial" if key == "serials" else "path"] for drive in chosen))},
        "cephadm": {"release": releases.NEWEST.name},
    }
    notes += [f"{host}: {', '.join(map(_described, own))}" for host, own in drives.items()]
    return Draft(site, [*notes, *_passed_over(survey, drives), "Add `ra:` with a name from `cephra ra list`."])


def _blank(survey: Survey) -> dict[str, list[Drive]]:
    """Only NVMe drives, if any host has a blank one."""
    blank = {
        host: [drive for drive in survey.drives(host) if not (drive["in_use"] or drive["contents"] or drive["osd_of"])]
        for host in survey.inventory
    }
    nvme = {host: [drive for drive in own if drive["path"].startswith("/dev/nvme")] for host, own in blank.items()}
    return {host: own for host, own in (nvme if any(nvme.values()) else blank).items() if own}


def _described(drive: Drive) -> str:
    return " ".join(filter(None, (drive["path"], drive["model"], size_text(drive["capacity"]))))


def _passed_over(survey: Survey, chosen: Mapping[str, Sequence[Drive]]) -> Iterator[str]:
    for host in survey.inventory:
        for drive in (drive for drive in survey.drives(host) if drive not in chosen.get(host, ())):
            reasons = [*drive["in_use"], *drive["contents"], *(["is an OSD"] if drive["osd_of"] else [])]
            yield f"Not selected: {host} {_described(drive)}: {(reasons or ['is no NVMe drive'])[0]}"
