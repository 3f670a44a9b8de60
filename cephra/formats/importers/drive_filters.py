"""Converts an OSD spec's filter of drives to a site's `drives`, which selects the same drives or fewer, never more."""

from __future__ import annotations

import glob
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from cephra.errors import CephraError
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import Section
from cephra.ra.tree import Tree

NVME = "/dev/nvme*n*"
WHOLE_DRIVE = re.compile(
    r"/dev/((sd|vd|xvd)[a-z]+|nvme\d+n1|loop\d+|disk/by-(id|path)/(?!dm-|lvm-|md-)(?!.*-part\d+$)[\w.:+@=-]+)", re.ASCII
)
UNITS = ("MiB", "GiB", "TiB")
PREFIXES = "MGT"
"""The letters that stand for UNITS in a spec."""
SIZE_RESOLUTION = Decimal("0.01")
"""ceph-volume prints a size with two decimals."""
ROUNDING_ALLOWANCE = Decimal("0.004")
"""How far a bound is widened to take in the drives whose size ceph-volume rounds to it."""
_BOUND = re.compile(r"(?P<digits>[0-9]{1,9}(\.[0-9]{1,6})?) ?(?P<prefix>[MGT])B?")
_NARROWED = "narrowed to NVMe drives; cephra stops at one that is in use, where cephadm passed over it"

Selector = dict[str, str | list[str]]
"""A site's `drives`, with sizes as they are written."""


class Inexpressible(CephraError):
    """A site cannot express a filter, and would select more drives without it. The message says why."""


def convert_filter(devices: Section, imported: Imported) -> Selector:
    """Convert a spec's `data_devices`. The differences are reported only if the whole filter can be converted."""
    selector: Selector = {}
    differences: dict[str, str] = {}

    entries = devices.get_list("paths")
    if entries:
        selector["paths"] = _convert_paths(entries)
        if any(isinstance(entry, dict) and len(entry) > 1 for entry in entries):
            differences["paths"] = "only the paths carry over, not the settings beside them"

    model = str(devices.get("model", ""))
    if model:
        if not re.search(r"\d", model) or model != model.strip() or not model.isprintable():
            raise Inexpressible("cephra ignores a model's letter case, so a bare word could fit more drives")
        selector["models"] = [f"*{glob.escape(model)}*"]
        differences["model"] = "cephra ignores a model's letter case"

    size = devices.get("size")
    if size:
        selector |= _convert_size(str(size))
        differences["size"] = "cephadm compares it with sizes in binary units, so the site has those"

    for key in _list_keys_narrowed_to_nvme(devices, has_paths=bool(entries)):
        selector["paths"] = [NVME]
        differences[key] = _NARROWED

    _refuse_other_filters(devices)
    if not selector:
        raise Inexpressible("it selects no drive")
    for key, difference in differences.items():
        imported.note_difference(devices.locate(key), difference)
    return selector


def _convert_paths(entries: list[Tree]) -> list[str]:
    """Return each path once. An entry is a path, or a map with a `path`."""
    paths = []
    for entry in entries:
        path = str(entry.get("path") if isinstance(entry, dict) else entry)
        if not WHOLE_DRIVE.fullmatch(path):
            raise Inexpressible("a path may be a partition, a volume or a namespace, and cephra takes whole drives")
        paths.append(path)
    return list(dict.fromkeys(paths))


def _list_keys_narrowed_to_nvme(devices: Section, has_paths: bool) -> list[str]:
    """List which of `rotational: false` and `all: true` the filter has."""
    if devices.get_bool("rotational"):
        raise Inexpressible("cephra cannot tell spinning drives from others")
    keys = []
    if devices.get("rotational") is not None:
        if has_paths:
            raise Inexpressible("cephadm refuses `paths` with `rotational`")
        keys.append("rotational")
    if devices.get_bool("all"):
        if has_paths:
            raise Inexpressible("cephadm refuses `paths` with `all`")
        keys.append("all")
    return keys


def _refuse_other_filters(devices: Section) -> None:
    if devices.get_int("limit", 0, minimum=0):
        raise Inexpressible("cephra cannot limit the number of drives")
    unread = devices.list_unread()
    if unread and unread[0]:
        name = devices.locate(unread[0]).rpartition(".")[2] or "that"
        raise Inexpressible(f"cephra cannot select by {name}")


def _convert_size(text: str) -> dict[str, str]:
    """Convert an exact size, or a range with one or two bounds, to `min_size` and `max_size`."""
    lower, colon, upper = text.strip().upper().partition(":")
    is_range = bool(colon)
    if not is_range:
        upper = lower
    lower_bound = _BOUND.fullmatch(lower)
    upper_bound = _BOUND.fullmatch(upper)
    is_malformed = (lower and not lower_bound) or (upper and not upper_bound)
    if is_malformed or not (lower or upper):
        raise Inexpressible("its size is not like 2TB, 2TB:, :4TB or 2TB:4TB")
    sizes = {}
    if lower_bound:
        sizes["min_size"] = _convert_bound(lower_bound, is_lower=True, is_range=is_range)
    if upper_bound:
        sizes["max_size"] = _convert_bound(upper_bound, is_lower=False, is_range=is_range)
    return sizes


def _convert_bound(bound: re.Match[str], is_lower: bool, is_range: bool) -> str:
    """Convert one bound of a size to binary units.

    ceph-volume calls 2**40 bytes "1.00 TB", and cephadm compares that figure as if it were decimal.
    """
    figure = Decimal(bound["digits"])
    written_unit = PREFIXES.index(bound["prefix"])
    unit = written_unit
    # From 1,000 to 1,023 of a unit, the figures overlap those of the next.
    next_unit_from = Decimal(1000 if is_lower else 1024)
    while figure >= next_unit_from and unit < len(UNITS) - 1:
        figure /= 1000
        unit += 1
    while figure < next_unit_from / 1000 and unit > 0:
        figure *= 1000
        unit -= 1
    figure = figure.quantize(SIZE_RESOLUTION, ROUND_CEILING if is_lower else ROUND_FLOOR)
    if not 1 <= figure < 1024:
        raise Inexpressible("no drive has its size")

    inwards = 1 if is_lower else -1
    has_decimals = figure % 1 != 0
    if is_range and has_decimals and unit != written_unit:
        # At the bound itself, cephadm's floating point may go either way.
        figure += inwards * SIZE_RESOLUTION
    elif (has_decimals or not is_range) and figure > 1:
        # A figure that was copied from the inventory is rounded.
        figure -= inwards * ROUNDING_ALLOWANCE
    return f"{figure.normalize():f}{UNITS[unit]}"


def merge_selectors(selectors: list[Selector]) -> Selector | None:
    """Return one selector for the drives of all, or None unless they differ only in paths or only in models."""
    if not selectors:
        return None
    first = selectors[0]
    differing_keys = set()
    for selector in selectors:
        for key in {*selector, *first}:
            if selector.get(key) != first.get(key):
                differing_keys.add(key)
    if not differing_keys:
        return first
    if differing_keys not in ({"paths"}, {"models"}):
        return None
    key = differing_keys.pop()
    values: set[str] = set()
    for selector in selectors:
        if key not in selector:
            return None
        values.update(selector[key])
    return {**first, key: sorted(values)}
