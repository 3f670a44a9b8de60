"""Imports cephadm's OSD specs and DeepSea's drive groups as a site's OSD hosts, `drives` and `layout`."""

from __future__ import annotations

from typing import NamedTuple

from cephra.formats.importers import drive_filters
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.placement import HostLabels, Placement, put_role, resolve_placement
from cephra.formats.importers.section import Section
from cephra.ra.tree import Map


class DriveGroup(NamedTuple):
    """One OSD spec, in a site's terms."""

    where: str
    placement: Placement
    selector: drive_filters.Selector | None
    """None if a site cannot express the spec's filter."""
    layout: Map


def read_drive_group(spec: Section, labels: HostLabels, imported: Imported) -> DriveGroup:
    """Read an OSD spec. DeepSea's has a Salt `target` in the place of a placement."""
    target = spec.get("target")
    if isinstance(target, str) and target.strip():
        placement = Placement(target=" ".join(target.split()))
    else:
        placement = resolve_placement(spec, labels, imported, may_choose=False)

    devices = spec.get_section("data_devices")
    try:
        selector = drive_filters.convert_filter(devices, imported)
    except drive_filters.Inexpressible as error:
        selector = None
        imported.leave_out(devices.where, f"{error}; so that no other drive is taken, none of these is selected")
    if str(spec.get("filter_logic")).upper() == "OR" and len(devices.data) > 1:
        imported.note_difference(spec.locate("filter_logic"), "a drive must fit every filter, so fewer may be selected")
    return DriveGroup(spec.where, placement, selector, _read_layout(spec, imported))


def _read_layout(spec: Section, imported: Imported) -> Map:
    layout: Map = {}
    osds_per_drive = spec.get_int("osds_per_device", 0)
    if osds_per_drive:
        layout["osds_per_drive"] = osds_per_drive
    method = spec.get("method")
    if method:
        layout["method"] = str(method).lower()
    for key in ("objectstore", "format"):
        if str(spec.get(key, "bluestore")).lower() != "bluestore":
            imported.leave_out(spec.locate(key), "cephra makes BlueStore OSDs")
    return layout


def carry_drive_groups(groups: list[DriveGroup], imported: Imported) -> None:
    """Put the OSD hosts, their drives and their layout into the site.

    A site has one selection for all its OSD hosts, so several specs carry over only if they amount to one.
    """
    groups = [group for group in groups if group.selector] or groups
    first = groups[0]
    names = ", ".join(group.where for group in groups)

    placement = _merge_placements(groups)
    if placement is None:
        selector = None
        imported.leave_out(f"the placements of {names}", "they do not make one list of hosts")
    else:
        selector = _find_common_selector(groups)
        put_role("osd", placement, first.where, imported)

    if selector:
        imported.put("drives", value=selector)
    elif first.selector:
        reason = "a site has one selection for all OSD hosts; import one spec alone"
        imported.leave_out(f"the drives of {names}", reason)

    if any(group.layout != first.layout for group in groups):
        imported.leave_out(f"the method and OSDs per drive of {names}", "they differ, and a site has one layout")
    elif first.layout:
        imported.put("layout", value=first.layout)


def _merge_placements(groups: list[DriveGroup]) -> Placement | None:
    """Return the hosts of all groups, or None unless each lists its hosts or all have the same target."""
    placements = [group.placement for group in groups]
    if all(placement.hosts for placement in placements):
        hosts = [host for placement in placements for host in placement.hosts]
        return Placement(hosts=tuple(dict.fromkeys(hosts)))
    first = placements[0]
    if len(placements) == 1:
        return first
    if first.target and all(placement == first for placement in placements):
        return first
    return None


def _find_common_selector(groups: list[DriveGroup]) -> drive_filters.Selector | None:
    """Merge the selectors that apply to each host, and return the result if it is the same for all hosts."""
    selectors_by_host: dict[str | Placement, list[drive_filters.Selector]] = {}
    for group in groups:
        # A placement that lists no hosts counts as one host.
        for host in group.placement.hosts or [group.placement]:
            selectors = selectors_by_host.setdefault(host, [])
            if group.selector:
                selectors.append(group.selector)
    merged = [drive_filters.merge_selectors(selectors) for selectors in selectors_by_host.values()]
    if all(selector == merged[0] for selector in merged):
        return merged[0]
    return None
