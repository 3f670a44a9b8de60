"""How a site and its hardware differ from the paper."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from cephra.plan.deviation import Deviation
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Hardware, Settings
from cephra.ra.tree import Tree
from cephra.units import rate_text, size_text, time_text

COMPARED = {"layout", "os", "ceph", "pools", "baseline", "benchmark"}
BY_SITE = "set by the site or the command line"
OTHER_HARDWARE = "other hardware"
_ON = {True: "on", False: "off"}
TOLERANCE = 0.05
"""Firmware and the kernel keep some of a machine's memory, and a drive is never exactly its nominal size."""


def of_settings(resolved: Resolved) -> Iterator[Deviation]:
    designs = resolved.publisher, resolved.paper, resolved.settings
    compared = COMPARED | {tool for tool in ("s3", "cephfs") if resolved.settings.uses(tool)}
    paper, ra, ours = (settings.model_dump(include=compared) for settings in designs)
    by_site = {each.key for each in _changes((), ra, ours)}
    for each in _changes((), paper, ours):
        yield each if each.key in by_site else replace(each, reason=f"set by the RA {resolved.name}")


def _changes(path: tuple[str, ...], paper: Tree, ours: Tree) -> Iterator[Deviation]:
    if path[:1] == ("ceph",) and len(path) == 3:
        paper, ours = paper or {}, ours or {}
    if isinstance(paper, dict) and isinstance(ours, dict):
        for key in {**paper, **ours}:
            yield from _changes((*path, str(key)), paper.get(key), ours.get(key))
    elif paper != ours:
        yield Deviation(".".join(path), _text(path, paper), _text(path, ours), BY_SITE)


def _text(path: tuple[str, ...], value: Tree) -> str:
    if value is None or isinstance(value, dict):
        return "not set" if value is None else "defined"
    if isinstance(value, list):
        return ", ".join(_text(path, item) for item in value)
    in_test_plan = path[0] in ("baseline", "benchmark")
    if in_test_plan and isinstance(value, int | float) and path[-1] in ("size", "block_size", "span", "read_ahead"):
        return size_text(value)
    if in_test_plan and isinstance(value, int | float) and path[-1] in ("ramp", "runtime", "budget"):
        return time_text(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def of_shape(paper: Settings, shape: Shape) -> Iterator[Deviation]:
    for key, counts in (
        ("osd_hosts", {shape.osd_hosts}),
        ("drives_per_host", set(shape.drives)),
        ("mon_hosts", {shape.mon_hosts}),
        ("client_hosts", {shape.client_hosts}),
    ):
        if counts != {published := getattr(paper.hardware, key)}:
            yield Deviation(f"hardware.{key}", str(published), _joined(map(str, sorted(counts))), OTHER_HARDWARE)


def of_hardware(resolved: Resolved, survey: Survey) -> Iterator[Deviation]:
    paper = resolved.publisher.hardware
    hosts = [survey.inventory[host] for host in survey.hosts("osd")]
    drives = survey.all_drives()
    for key, found, text in (
        ("cores", [host["cores"] for host in hosts], str),
        ("numa_nodes", [host["numa_nodes"] for host in hosts], str),
        ("threads", [host["threads"] for host in hosts], str),
        ("memory", [host["memory"] for host in hosts], size_text),
        ("drive_size", [drive["capacity"] for drive in drives], size_text),
    ):
        published = getattr(paper, key)
        if published and any(abs((value or 0) / published - 1) > TOLERANCE for value in found):
            actual = _joined(text(value) if value else "unknown" for value in found)
            yield Deviation(f"hardware.{key}", text(published), actual, OTHER_HARDWARE)
    yield from _of_links(paper, resolved.settings, survey)
    for key, names in (
        ("cpu", [host["cpu"] for host in hosts]),
        ("drive", [drive["model"] for drive in drives]),
    ):
        if (published := getattr(paper, key)) and not all(is_model(name, published) for name in names):
            actual = _joined(name or "unnamed" for name in names)
            yield Deviation(f"hardware.{key}", published, actual, OTHER_HARDWARE)
    for key in ("iommu", "c_states", "mitigations"):
        if (state := getattr(paper, key)) is not None and any(host.get(key) != state for host in hosts):
            yield Deviation(f"hardware.{key}", _ON[state], _ON[not state], OTHER_HARDWARE)
    if paper.colocated != bool(set(survey.hosts("client")) & set(survey.hosts("osd"))):
        where = {True: "on the OSD hosts", False: "on hosts of its own"}
        yield Deviation(
            "hardware.colocated", f"load {where[paper.colocated]}", where[not paper.colocated], OTHER_HARDWARE
        )
    if software := resolved.paper.about.software:
        actual = _joined(f"cephadm on {host['os']}" for host in hosts)
        yield Deviation("about.software", software, actual, "today's software; the run records its versions")


def _of_links(paper: Hardware, settings: Settings, survey: Survey) -> Iterator[Deviation]:
    """By what they carry together, as a bond shows as one link."""
    for name, (count, speed) in paper.ports().items():
        network = settings.networks.cluster if name == "cluster" else settings.networks.public
        found = [
            [
                rate or 0
                for rate in {link["interface"]: link["bits_per_s"] for link in survey.links(host, network)}.values()
            ]
            for host in survey.hosts("client" if name == "client" else "osd")
        ]
        if any(abs(sum(rates) / (count * speed) - 1) > TOLERANCE for rates in found):
            actual = _joined(links_text(len(rates), sum(rates) // len(rates)) if rates else "none" for rates in found)
            key = "hardware.link" if name == "public" else f"hardware.links.{name}"
            yield Deviation(key, links_text(count, speed), actual, OTHER_HARDWARE)


def links_text(count: int, speed: int) -> str:
    return (f"{count} x " if count > 1 else "") + (rate_text(speed) if speed else "unknown")


def is_model(found: str, published: str) -> bool:
    """Papers and devices word a model differently, but agree on its number."""
    return all(number in found for number in re.findall(r"\d{3,}", published) or [published])


def _joined(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))
