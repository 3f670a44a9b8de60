"""The keys of a workload that are no single driver's own. A driver takes one by listing it in its `options`."""

from __future__ import annotations

from typing import TypeVar

from cephra.model.point import Point
from cephra.model.setting import Checked, Choice, MapOf, Setting, Size, WholePercent

Key = TypeVar("Key")


def require_whole(shares: dict[Key, int]) -> dict[Key, int]:
    """Raise ValueError unless these percentages add up to 100."""
    total = sum(shares.values())
    if total != 100:
        raise ValueError(f"should add up to 100, not {total}")
    return shares


SIZES = Setting(
    "sizes",
    Checked(MapOf(Size(), WholePercent(), most=32), after=require_whole),
    "In place of `block_size`: each size's share of the I/Os or objects, as in `{4KiB: 70, 64KiB: 30}`.",
)
COMPRESSIBLE = Setting(
    "compressible",
    WholePercent(most=99),
    "In percent: how much compression can save of what it writes. By default, `benchmark.compressible`.",
)
OBJECT_OPERATIONS = ("put", "get", "head", "list", "delete")
MIX = Setting(
    "mix",
    Checked(MapOf(Choice(OBJECT_OPERATIONS), WholePercent()), after=require_whole),
    "For `s3` with `mode: mix`: each operation's share, as in `{get: 80, put: 20}`.",
)


def get_size_shares(point: Point) -> dict[int, int]:
    """Return each of a point's block sizes with its share of the I/Os, in percent."""
    return SIZES.read(point.options) or {point.block_size: 100}
