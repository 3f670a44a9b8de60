"""NVMe namespaces, through nvme-cli."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypedDict

from cephra.errors import CephraError
from cephra.tools.command import CommandError, run

MANAGES_NAMESPACES = 1 << 3  # in OACS
HAS_GRANULARITY = 1 << 7  # in CTRATT
DEFAULT_GRAIN = 2**30
"""Drives that state no granularity still round up, commonly to this."""


class Abilities(TypedDict, total=False):
    max_namespaces: int
    wear_percent: int | None
    capacity: int


def _nvme(*words: str) -> str:
    return run(["nvme", *words], timeout=600).stdout


def _json(*words: str) -> dict[str, Any]:
    return dict(json.loads(_nvme(*words, "--output-format=json") or "{}"))


def controller(entry: Path) -> Path | None:
    """The sysfs folder of a namespace's controller. Under multipath its device is the subsystem, which lists them."""
    device = (entry / "device").resolve()
    found = [path.resolve() for path in (device, *sorted(device.glob("nvme*"))) if re.fullmatch(r"nvme\d+", path.name)]
    return found[0] if found else None


def abilities(device: str) -> Abilities:
    """What a controller can do and how worn it is. Empty until nvme-cli is installed."""
    try:
        identity, health = _json("id-ctrl", device), _json("smart-log", device)
    except (CommandError, ValueError):
        return {}
    total = int(identity.get("tnvmcap", 0))
    # QEMU advertises namespace management but has none, and gives itself away by a total capacity of 0.
    manages = identity["oacs"] & MANAGES_NAMESPACES and total
    wear = health.get("percent_used")
    found: Abilities = {
        "max_namespaces": identity["nn"] if manages else 0,
        "wear_percent": None if wear is None else int(float(wear)),
    }
    return {**found, "capacity": total} if manages else found


def health(device: str) -> dict[str, float]:
    """The plain numbers of a controller's SMART log. Empty until nvme-cli is installed."""
    try:
        log = _json("smart-log", device)
    except (CommandError, ValueError):
        return {}
    return {key: float(value) for key, value in log.items() if re.fullmatch(r"[\d.]+", str(value))}


def replace_namespaces(device: str, block_format: int, sizes_for: Callable[[int, int], Sequence[int]]) -> None:
    """Delete every namespace and make new ones. `sizes_for` takes the capacity and the granularity, in bytes."""
    identity = _json("id-ctrl", device)
    # Namespace -1 answers with what all namespaces of the controller could be.
    block = 1 << _json("id-ns", device, "--namespace-id=0xffffffff")["lbafs"][block_format]["ds"]
    attached = _ids(device)
    if hidden := sorted(set(_ids(device, "--all")) - set(attached)):
        raise CephraError(f"{device} has namespaces {hidden} that are not attached, so they cannot be seen to be blank")
    sizes = sizes_for(int(identity["tnvmcap"]), max(_grain(device, identity), block))
    ours = f"--controllers={identity['cntlid']}"
    for number in attached:
        _nvme("detach-ns", device, f"--namespace-id={number}", ours)
        _nvme("delete-ns", device, f"--namespace-id={number}")
    for size in sizes:
        blocks = size // block
        said = _nvme("create-ns", device, f"--nsze={blocks}", f"--ncap={blocks}", f"--flbas={block_format}")
        if not (made := re.search(r"nsid\W*(\d+)", said)):
            raise CephraError(f"nvme create-ns named no new namespace on {device}: {said.strip()}")
        _nvme("attach-ns", device, f"--namespace-id={made[1]}", ours)
    _nvme("ns-rescan", device)


def block_format(namespace: str) -> int:
    return int(_json("id-ns", namespace)["flbas"]) & 0xF


def _ids(device: str, *options: str) -> list[int]:
    return [entry["nsid"] for entry in _json("list-ns", device, *options).get("nsid_list", [])]


def _grain(device: str, identity: dict[str, Any]) -> int:
    if not identity.get("ctratt", 0) & HAS_GRANULARITY:
        return DEFAULT_GRAIN
    entries = _json("id-ns-granularity", device)["namespace-granularity-list"]
    return max(int(value) for entry in entries for value in entry.values()) or DEFAULT_GRAIN
