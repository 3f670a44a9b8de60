"""Reads the kernel's files."""

from __future__ import annotations

from pathlib import Path


def read(path: Path) -> str:
    """The text of a file in /sys or /proc, or nothing where the kernel does not offer it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
