"""Prints measures beside their targets."""

from __future__ import annotations

from typing import NamedTuple


class Row(NamedTuple):
    name: str
    value: float
    most: float | None = None
    least: float | None = None

    @property
    def missed(self) -> bool:
        return (self.most is not None and self.value > self.most) or (
            self.least is not None and self.value < self.least
        )


def report(*rows: Row) -> int:
    """Returns the exit status."""
    for row in rows:
        target = f"at most {row.most:g}" if row.most is not None else f"at least {row.least:g}" if row.least else ""
        decimals = 0 if row.value == int(row.value) else 3
        print(f"{row.name:58}{row.value:10.{decimals}f}   {target}{'   MISSED' * row.missed}")
    return int(any(row.missed for row in rows))
