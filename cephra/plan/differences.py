"""How a site and its hardware differ from the paper."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from cephra.plan.deviation import Deviation
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.ra.units import rate_text, size_text, time_text

COMPARED = {"layout", "os", "ceph", "pools", "baseline", "benchmark"}
BY_SITE = "set by the site or the command line"
OTHER_HARDWARE = "other hardware"
_ON = {True: "on", False: "off"}
TOLERANCE = 0.05
"""Firmware and the kernel keep some of a machine's memory, and a drive is never exactly its nominal size."""


def of_settings(resolved: Resolved) -> Iterator[Deviation]:
    paper, ours = (settings.model_dump(include=COMPARED) for settings in (resolved.paper, resolved.settings))
    yield from _changes((), paper, ours)


def _changes(path: tuple[str, ...], paper: Any, ours: Any) -> Iterator[Deviation]:
    if path[:1] == ("ceph",) and len(path) == 3:
        paper, ours = paper or {}, ours or {}
    if isinstance(paper, dict) and isinstance(ours, dict):
        for key in {**paper, **ours}:
            yield from _changes((*path, key), paper.get(key), ours.get(key))
    elif paper != ours:
        yield Deviation(".".join(path), _text(path, paper), _text(path, ours), BY_SITE)


def _text(path: tuple[str, ...], value: Any) -> str:
    if value is None or isinstance(value, dict):
        return "not set" if value is None else "defined"
    if isinstance(value, list):
        return ", ".join(_text(path, item) for item in value)
    if path[0] in ("baseline", "benchmark") and path[-1] in ("size", "block_size", "span", "read_ahead"):
        return size_text(value)
    if path[0] in ("baseline", "benchmark") and path[-1] in ("ramp", "runtime"):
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
    paper = resolved.paper.hardware
    hosts = [survey.inventory[host] for host in survey.hosts("osd")]
    drives = [drive for host in survey.hosts("osd") for drive in survey.drives(host)]
    links = [survey.links(host, resolved.settings.networks.public)[0] for host in survey.hosts("osd")]
    for key, found, text in (
        ("cores", [host["cores"] for host in hosts], str),
        ("numa_nodes", [host["numa_nodes"] for host in hosts], str),
        ("threads", [host["threads"] for host in hosts], str),
        ("memory", [host["memory"] for host in hosts], size_text),
        ("drive_size", [drive["capacity"] for drive in drives], size_text),
        ("link", [link["bits_per_s"] for link in links], rate_text),
    ):
        published = getattr(paper, key)
        if published and any(abs((value or 0) / published - 1) > TOLERANCE for value in found):
            actual = _joined(text(value) if value else "unknown" for value in found)
            yield Deviation(f"hardware.{key}", text(published), actual, OTHER_HARDWARE)
    for key, names in (
        ("cpu", [host["cpu"] for host in hosts]),
        ("drive", [drive["model"] for drive in drives]),
    ):
        if (published := getattr(paper, key)) and not all(is_model(name, published) for name in names):
            actual = _joined(name or "unnamed" for name in names)
            yield Deviation(f"hardware.{key}", published, actual, OTHER_HARDWARE)
    for key in ("iommu", "c_states", "mitigations"):
        if (state := getattr(paper, key)) is not None and any(host[key] != state for host in hosts):
            yield Deviation(f"hardware.{key}", _ON[state], _ON[not state], OTHER_HARDWARE)
    if paper.colocated != bool(set(survey.hosts("client")) & set(survey.hosts("osd"))):
        where = {True: "on the OSD hosts", False: "on hosts of its own"}
        yield Deviation(
            "hardware.colocated", f"load {where[paper.colocated]}", where[not paper.colocated], OTHER_HARDWARE
        )
    if software := resolved.paper.about.software:
        actual = _joined(f"cephadm on {host['os']}" for host in hosts)
        yield Deviation("about.software", software, actual, "today's software; the run records its versions")


def is_model(found: str, published: str) -> bool:
    """Papers and devices word a model differently, but agree on its number."""
    return all(number in found for number in re.findall(r"\d{3,}", published) or [published])


def _joined(values: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(values))
