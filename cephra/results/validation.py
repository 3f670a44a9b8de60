"""Holds JSON from a file or from a minion to its named type."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

import msgspec

from cephra.errors import CephraError

Record = TypeVar("Record")
Document = dict[str, Any]
"""A JSON object as it is on disk, before or after it has a class."""
LARGEST_NUMBER = 1e100
"""Far above anything that cephra stores, and low enough that sums and squares stay finite."""


def convert(value: object, kind: type[Record], source: object) -> Record:
    """Build a dataclass or another type from plain JSON. `source` is the file or the minion that it came from."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise CephraError(f"{source} is not as cephra writes it: {error}") from None


def require_type(value: object, kind: type[Record], source: object) -> Record:
    """Hold plain JSON to a TypedDict, and give the value itself, with any keys that the type does not name."""
    convert(value, kind, source)
    return cast("Record", value)


def require_finite(content: object, source: object) -> None:
    """Refuse JSON that holds NaN, an infinity, or a number too large to calculate with. The error names the key."""
    try:
        bad = _find_bad_number([content])
    except RecursionError:
        raise CephraError(f"{source} is damaged: it is nested too deeply") from None
    if bad is None:
        return
    path, number = bad
    key = path.removeprefix("[0]").removeprefix(".")
    problem = "not a finite number" if isinstance(number, float) and not math.isfinite(number) else "too large"
    raise CephraError(f"{source} is damaged: `{key}` is {problem}")


def _find_bad_number(container: dict[str, Any] | list[Any]) -> tuple[str, float] | None:
    """Find the first such number, with its path like `.read.iops` or `.rates[3]`. Every value read passes here."""
    items = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in items:
        kind = type(value)
        if kind is str:
            continue
        bad = None
        if kind is float or kind is int:
            if not -LARGEST_NUMBER < value < LARGEST_NUMBER:
                bad = "", value
        elif kind is dict or kind is list:
            bad = _find_bad_number(value)
        if bad:
            step = f"[{key}]" if isinstance(key, int) else f".{key}"
            return step + bad[0], bad[1]
    return None


def require(record: Mapping[str, object], keys: Iterable[str], source: object) -> None:
    """Refuse a map that lacks any of these keys, and name them all."""
    if missing := [f"`{key}`" for key in keys if key not in record]:
        raise CephraError(f"{source} is damaged: it lacks {', '.join(missing)}")
