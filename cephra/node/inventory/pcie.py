"""A device's PCIe link, written like `16.0 GT/s x4`."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from cephra.node.sysfs import read


def link(device: Path, which: Literal["current", "max"]) -> str | None:
    speed, width = (read(device / f"{which}_link_{part}") for part in ("speed", "width"))
    return f"{speed.removesuffix(' PCIe')} x{width}" if speed[:1].isdigit() else None


def bytes_per_s(text: str) -> float:
    """Each way. Up to 5 GT/s, a fifth of the bits is coding."""
    transfers, lanes = float(text.split()[0]), int(text.rpartition("x")[2] or 0)
    return transfers * 1e9 * lanes * (0.8 if transfers <= 5 else 128 / 130) / 8
