"""A difference between the paper and what runs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Deviation:
    key: str
    """The setting or fact that differs."""
    paper: str
    """What the paper, or the site, asked for."""
    actual: str
    reason: str
