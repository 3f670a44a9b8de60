"""How a site and its hardware differ from the paper."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from cephra.model.hardware import Hardware
from cephra.model.paper import Deviation
from cephra.plan.shape import Shape
from cephra.plan.survey import Network, Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.ra.tree import Tree
from cephra.units import format_rate, format_time, size_text

COMPARED = {"layout", "os", "ceph", "pools", "baseline", "benchmark"}
"""The sections of the settings that are compared, besides those of the tools in use."""
ONLY_JUDGING = ("benchmark.min_effect",)
"""The keys in those sections that say how a run is judged, and not how it is measured."""
SIZE_KEYS = ("size", "block_size", "span", "read_ahead")
TIME_KEYS = ("ramp", "runtime", "budget")
BY_SITE = "set by the site or the command line"
OTHER_HARDWARE = "other hardware"
TOLERANCE = 0.05
"""Firmware and the kernel keep some of a machine's memory, and a drive is never exactly its nominal size."""

KeyPath = tuple[str, ...]


def compare_settings(resolved: Resolved) -> Iterator[Deviation]:
    """List the settings that differ from those that the published figures were measured with, and say who set each."""
    sections = COMPARED | set(resolved.settings.tool_sections)
    published = resolved.publisher.model_dump(include=sections)
    of_ra = resolved.paper.model_dump(include=sections)
    ours = resolved.settings.model_dump(include=sections)
    set_by_site = {deviation.key for deviation in _compare_trees((), of_ra, ours)}
    for deviation in _compare_trees((), published, ours):
        if deviation.key in ONLY_JUDGING:
            continue
        if deviation.key in set_by_site:
            yield deviation
        else:
            yield replace(deviation, reason=f"set by the RA {resolved.name}")


def _compare_trees(path: KeyPath, paper: Tree, ours: Tree) -> Iterator[Deviation]:
    # A section of `ceph.config` that only one side has is listed option by option.
    if len(path) == 3 and path[0] == "ceph":
        paper = paper or {}
        ours = ours or {}
    if isinstance(paper, dict) and isinstance(ours, dict):
        for key in {**paper, **ours}:
            yield from _compare_trees((*path, str(key)), paper.get(key), ours.get(key))
    elif paper != ours:
        yield Deviation(".".join(path), _format_setting(path, paper), _format_setting(path, ours), BY_SITE)


def _format_setting(path: KeyPath, value: Tree) -> str:
    if value is None:
        return "not set"
    if isinstance(value, dict):
        return "defined"
    if isinstance(value, list):
        return ", ".join(_format_setting(path, item) for item in value)
    if path[0] in ("baseline", "benchmark") and isinstance(value, int | float):
        if path[-1] in SIZE_KEYS:
            return size_text(value)
        if path[-1] in TIME_KEYS:
            return format_time(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def compare_shape(paper: Settings, shape: Shape) -> Iterator[Deviation]:
    """List the counts of hosts and drives that differ from the paper's."""
    hardware = paper.hardware
    for key, published, counts in (
        ("osd_hosts", hardware.osd_hosts, {shape.osd_hosts}),
        ("drives_per_host", hardware.drives_per_host, set(shape.drives)),
        ("mon_hosts", hardware.mon_hosts, {shape.mon_hosts}),
        ("client_hosts", hardware.client_hosts, {shape.client_hosts}),
    ):
        if counts != {published}:
            yield Deviation(f"hardware.{key}", str(published), join_distinct(map(str, sorted(counts))), OTHER_HARDWARE)


def compare_hardware(resolved: Resolved, survey: Survey) -> Iterator[Deviation]:
    """List how the surveyed OSD hosts differ from the paper's."""
    paper = resolved.publisher.hardware
    hosts = [survey.inventory[host] for host in survey.hosts("osd")]
    drives = survey.all_drives()
    yield from _compare_amount("cores", paper.cores, [host["cores"] for host in hosts], str)
    yield from _compare_amount("numa_nodes", paper.numa_nodes, [host["numa_nodes"] for host in hosts], str)
    yield from _compare_amount("threads", paper.threads, [host["threads"] for host in hosts], str)
    yield from _compare_amount("memory", paper.memory, [host["memory"] for host in hosts], size_text)
    yield from _compare_amount("drive_size", paper.drive_size, [drive["capacity"] for drive in drives], size_text)
    yield from _compare_links(paper, resolved.settings, survey)
    yield from compare_model("cpu", paper.cpu, [host["cpu"] for host in hosts])
    yield from compare_model("drive", paper.drive, [drive["model"] for drive in drives])
    for key, is_on in (("iommu", paper.iommu), ("c_states", paper.c_states), ("mitigations", paper.mitigations)):
        if is_on is not None and any(host.get(key) != is_on for host in hosts):
            yield Deviation(f"hardware.{key}", _format_switch(is_on), _format_switch(not is_on), OTHER_HARDWARE)
    is_colocated = bool(set(survey.hosts("client")) & set(survey.hosts("osd")))
    if is_colocated != paper.colocated:
        published = f"load {_locate_load(paper.colocated)}"
        yield Deviation("hardware.colocated", published, _locate_load(is_colocated), OTHER_HARDWARE)
    software = resolved.paper.about.software
    if software:
        actual = join_distinct(f"cephadm on {host['os']}" for host in hosts)
        yield Deviation("about.software", software, actual, "today's software; the run records its versions")


def _compare_amount(
    key: str, published: int | None, amounts: Sequence[int | None], format_amount: Callable[[int], str]
) -> Iterator[Deviation]:
    if published and not all(is_about(amount or 0, published) for amount in amounts):
        actual = join_distinct(format_amount(amount) if amount else "unknown" for amount in amounts)
        yield Deviation(f"hardware.{key}", format_amount(published), actual, OTHER_HARDWARE)


def compare_model(key: str, published: str | None, names: Sequence[str]) -> Iterator[Deviation]:
    """Give a deviation if any of these CPUs or drives is another model than the paper's."""
    if published and not all(is_model(name, published) for name in names):
        actual = join_distinct(name or "unnamed" for name in names)
        yield Deviation(f"hardware.{key}", published, actual, OTHER_HARDWARE)


def _compare_links(paper: Hardware, settings: Settings, survey: Survey) -> Iterator[Deviation]:
    """Compare a host's links by what they carry together, as a bond shows as one link."""
    for name, (count, speed) in paper.ports().items():
        network = settings.networks.cluster if name == "cluster" else settings.networks.public
        hosts = survey.hosts("client" if name == "client" else "osd")
        speeds_by_host = [_list_link_speeds(survey, host, network) for host in hosts]
        if not all(is_about(sum(speeds), count * speed) for speeds in speeds_by_host):
            key = "hardware.link" if name == "public" else f"hardware.links.{name}"
            actual = join_distinct(map(_format_speeds, speeds_by_host))
            yield Deviation(key, format_links(count, speed), actual, OTHER_HARDWARE)


def _list_link_speeds(survey: Survey, host: str, network: Network | None) -> list[int]:
    """Give the speed of each interface in a network, however many addresses it has there. An unknown one is 0."""
    by_interface = {link["interface"]: link["bits_per_s"] or 0 for link in survey.links(host, network)}
    return list(by_interface.values())


def _format_speeds(speeds: Sequence[int]) -> str:
    if not speeds:
        return "none"
    return format_links(len(speeds), sum(speeds) // len(speeds))


def format_links(count: int, speed: int) -> str:
    """Describe links of one speed, with their number if there are several."""
    rate = format_rate(speed) if speed else "unknown"
    return f"{count} x {rate}" if count > 1 else rate


def _format_switch(is_on: bool) -> str:
    return "on" if is_on else "off"


def _locate_load(is_colocated: bool) -> str:
    return "on the OSD hosts" if is_colocated else "on hosts of its own"


def is_about(amount: float, published: float) -> bool:
    """Tell whether an amount is the paper's, within the tolerance."""
    return abs(amount / published - 1) <= TOLERANCE


def is_model(name: str, published: str) -> bool:
    """Tell whether a device is the paper's model. The two word a model differently, but agree on its numbers."""
    numbers = re.findall(r"\d{3,}", published)
    if not numbers:
        return published in name
    return all(number in name for number in numbers)


def join_distinct(values: Iterable[str]) -> str:
    """List each value once, in the order of first appearance."""
    return ", ".join(dict.fromkeys(values))
