"""The kernel's knobs: what they are set to, and whether this node may set them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cephra.node.host import read

HUGEPAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def hugepages() -> str | None:
    chosen = re.search(r"\[(\w+)\]", read(HUGEPAGES))
    return chosen[1] if chosen else None


def describe(sysctls: Iterable[str]) -> dict[str, dict[str, Any]]:
    knobs = {"transparent_hugepages": {"value": hugepages(), "writable": os.access(HUGEPAGES, os.W_OK)}}
    for name in sysctls:
        path = Path("/proc/sys", name.translate(str.maketrans("./", "/.")))
        value = " ".join(read(path).split()) if path.is_file() else None
        knobs[f"sysctl.{name}"] = {"value": value, "writable": path.is_file() and os.access(path, os.W_OK)}
    return knobs


def drop_caches() -> bool:
    """Drop the page cache, if this node may."""
    knob = Path("/proc/sys/vm/drop_caches")
    if not os.access(knob, os.W_OK):
        return False
    os.sync()
    knob.write_text("3")
    return True
