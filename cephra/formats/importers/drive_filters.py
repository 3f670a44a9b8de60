"""A spec's filter of drives as a site's `drives`, which selects the same drives or fewer, and never more."""

from __future__ import annotations

import glob
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from cephra.errors import CephraError
from cephra.formats.importers.imported import Imported, Keys

NVME = "/dev/nvme*n*"
WHOLE_DRIVE = re.compile(
    r"/dev/((sd|vd|xvd)[a-z]+|nvme\d+n1|loop\d+|disk/by-(id|path)/(?!dm-|lvm-|md-)(?!.*-part\d+$)[\w.:+@=-]+)", re.ASCII
)
UNITS = ("MiB", "GiB", "TiB")
_BOUND = r"(?:([0-9]{1,9}(?:\.[0-9]{1,6})?) ?([MGT])B?)"
ROUNDING = Decimal("0.004")


Selector = dict[str, str | list[str]]
"""A site's `drives`, with sizes as they are written."""


class Inexpressible(CephraError):
    """Says why; leaving the filter out instead would select more."""


def selector(devices: Keys, imported: Imported) -> Selector:
    found: Selector = {}
    remarks: dict[str, str] = {}
    if paths := [each.get("path") if isinstance(each, dict) else each for each in devices.listed("paths")]:
        if not all(WHOLE_DRIVE.fullmatch(str(path)) for path in paths):
            raise Inexpressible("a path may be a partition, a volume or a namespace, and cephra takes whole drives")
        found["paths"] = list(dict.fromkeys(map(str, paths)))
        if any(isinstance(each, dict) and len(each) > 1 for each in devices.listed("paths")):
            remarks["paths"] = "only the paths carry over, not the settings beside them"
    if model := str(devices.get("model", "")):
        if not re.search(r"\d", model) or model != model.strip() or not model.isprintable():
            raise Inexpressible("cephra ignores a model's letter case, so a bare word could fit more drives")
        found["models"] = [f"*{glob.escape(model)}*"]
        remarks["model"] = "cephra ignores a model's letter case"
    if size := devices.get("size"):
        found |= _sizes(str(size))
        remarks["size"] = "cephadm compares it with sizes in binary units, so the site has those"
    if devices.flag("rotational"):
        raise Inexpressible("cephra cannot tell spinning drives from others")
    for key in ("rotational", "all"):
        asked = devices.flag(key) if key == "all" else key in devices.data and devices.data[key] is not None
        if asked and paths:
            raise Inexpressible(f"cephadm refuses `paths` with `{key}`")
        if asked:
            found["paths"] = [NVME]
            remarks[key] = "narrowed to NVMe drives; cephra stops at one that is in use, where cephadm passed over it"
    if devices.number("limit", 0, least=0):
        raise Inexpressible("cephra cannot limit the number of drives")
    if other := next(devices.unread(), None):
        raise Inexpressible(f"cephra cannot select by {devices.at(other).rpartition('.')[2] or 'that'}")
    if not found:
        raise Inexpressible("it selects no drive")
    for key, how in remarks.items():
        imported.differ(devices.at(key), how)
    return found


def _sizes(text: str) -> dict[str, str]:
    """ceph-volume calls 2**40 bytes "1.00 TB", and cephadm compares that figure as if it were decimal."""
    match = re.fullmatch(rf"{_BOUND}?(:)?(?(3){_BOUND}?)", text.strip().upper())
    if not match or not (match[1] or match[4]):
        raise Inexpressible("its size is not like 2TB, 2TB:, :4TB or 2TB:4TB")
    low, high = match.group(1, 2), match.group(4, 5) if match[3] else match.group(1, 2)
    found = {}
    for key, (digits, prefix) in (("min_size", low), ("max_size", high)):
        if not digits:
            continue
        is_low, figure, unit = key == "min_size", Decimal(digits), "MGT".index(prefix)
        # From 1,000 to 1,023 of a unit, the figures overlap those of the next.
        turn = Decimal(1000 if is_low else 1024)
        while figure >= turn and unit < 2:
            figure, unit = figure / 1000, unit + 1
        while figure < turn / 1000 and unit > 0:
            figure, unit = figure * 1000, unit - 1
        figure = figure.quantize(Decimal("0.01"), ROUND_CEILING if is_low else ROUND_FLOOR)
        if not 1 <= figure < 1024:
            raise Inexpressible("no drive has its size")
        inwards = 1 if is_low else -1
        if match[3] and figure % 1 and UNITS[unit][0] != prefix:
            figure += inwards * Decimal("0.01")  # at the bound itself, cephadm's floating point may go either way
        elif (not match[3] or figure % 1) and figure > 1:
            figure -= inwards * ROUNDING  # a figure that was copied from the inventory is rounded
        found[key] = f"{figure.normalize():f}{UNITS[unit]}"
    return found


def union(selectors: list[Selector]) -> Selector | None:
    """One selector for all, if they differ in their paths alone or in their models alone."""
    first = selectors[0]
    differing = {key for each in selectors for key in {*each, *first} if each.get(key) != first.get(key)}
    if not differing:
        return first
    key = differing.pop()
    if differing or key not in ("paths", "models") or not all(key in each for each in selectors):
        return None
    return {**first, key: sorted({value for each in selectors for value in each[key]})}
