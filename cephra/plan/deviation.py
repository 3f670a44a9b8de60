"""A difference between the paper and what runs."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.masking import masked_value


@dataclass(frozen=True)
class Deviation:
    key: str
    """The setting or fact that differs."""
    paper: str
    """What the paper, or the site, asked for."""
    actual: str
    reason: str

    def __post_init__(self) -> None:
        for side in ("paper", "actual"):
            object.__setattr__(self, side, masked_value(self.key, getattr(self, side)))
