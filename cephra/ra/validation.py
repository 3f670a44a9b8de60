"""Validates merged settings, and tells each fault by the file and the key that the user wrote."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cephra.ra.layers import Layer
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree, get_map

PLAINER = {
    "missing": "is required, and a key left empty counts as removed",
    "string_type": "should be text; put it in quotes",
    "model_type": "should be a map of keys",
    "dict_type": "should be a map of keys",
    "too_short": "should not be empty",
}
"""By the type of pydantic's error, the message that takes the place of its own."""
LARGE_LIMIT = 1000
"""A limit from here on is shown with commas between its thousands."""


def validate(data: Map, layers: Sequence[Layer], problems: list[str]) -> Settings | None:
    """Validate the data that `layers` were merged into. If it has faults, add them to `problems` and give None."""
    messages: dict[str, str] = {}
    # Values that are passed on as they are, such as Ceph's options and an experiment's variants, need this too.
    for path in _find_not_finite(data, []):
        messages[_describe_place(path, layers)] = "should be a finite number"
    for key in _list_empty_limits(data):
        messages[_describe_place(["acceptance", key], layers)] = "has no value; give it one, or remove it"
    settings = None
    try:
        settings = Settings.model_validate(data)
    except ValidationError as invalid:
        for error in invalid.errors(include_input=False, include_url=False):
            place = _describe_place(_find_written_path(error, data), layers)
            messages.setdefault(place, _reword(error))
    problems += [f"{place}: {message}" for place, message in messages.items()]
    return None if messages else settings


def _describe_place(path: list[str], layers: Sequence[Layer]) -> str:
    """Name the file that gave the key at `path`, and the key as it is written there."""
    layer = max(reversed(layers), key=lambda layer: _count_present_keys(layer.data, path))
    dotted_key = ".".join((layer.prefix, *path))
    return f"{layer.origin}: {dotted_key}"


def _list_empty_limits(data: Map) -> list[str]:
    """List the thresholds' limits that are left empty. Counted as removed, they would let a run pass unjudged."""
    thresholds = data.get("acceptance")
    empty = []
    for threshold in thresholds if isinstance(thresholds, list) else [thresholds]:
        for key, value in get_map(threshold).items():
            if value is None and key.startswith(("min_", "max_")):
                empty.append(key)
    return empty


def _find_not_finite(data: Tree, path: list[str]) -> Iterator[list[str]]:
    """Give the keys whose value is YAML's `.nan` or `.inf`, or holds one in a list."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _find_not_finite(value, [*path, key])
    elif not _is_finite(data):
        yield path


def _is_finite(data: Tree) -> bool:
    if isinstance(data, dict):
        return all(map(_is_finite, data.values()))
    if isinstance(data, list):
        return all(map(_is_finite, data))
    return not isinstance(data, float) or math.isfinite(data)


def _find_written_path(error: ErrorDetails, data: Tree) -> list[str]:
    """Give the part of an error's location that the user wrote, without list positions and names of types."""
    path = [str(part) for part in error["loc"]]
    if error["type"] == "missing":
        return path
    return path[: _count_present_keys(data, path)]


def _count_present_keys(data: Tree, path: list[str]) -> int:
    """Count how many keys of a path, from its start, can be followed in the data."""
    for depth, key in enumerate(path):
        if not isinstance(data, dict) or key not in data:
            return depth
        data = data[key]
    return len(path)


def _reword(error: ErrorDetails) -> str:
    limits = error.get("ctx", {})
    if error["type"] == "less_than_equal" and limits["le"] >= LARGE_LIMIT:
        return f"is too large; the limit is {int(limits['le']):,}"
    if error["type"] == "too_long":
        return f"has too many entries; the limit is {limits['max_length']:,}"
    return PLAINER.get(error["type"]) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
