"""Validates merged settings, and tells each fault by the file and the key that the user wrote."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from cephra.ra.layers import Layer
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree


def validated(data: Map, layers: list[Layer], problems: list[str]) -> Settings | None:
    messages: dict[str, str] = {}
    # Values that are passed on as they are, such as Ceph's options and an experiment's variants, need this too.
    for path in _not_finite(data, []):
        messages[_place(path, layers)] = "should be a finite number"
    try:
        settings = Settings.model_validate(data)
    except ValidationError as invalid:
        settings = None
        for error in invalid.errors(include_input=False, include_url=False):
            path = _written_path(error["loc"], data, missing=error["type"] == "missing")
            messages.setdefault(_place(path, layers), _reworded(error["type"], error["msg"], error.get("ctx", {})))
    problems += [f"{place}: {message}" for place, message in messages.items()]
    return None if messages else settings


def _place(path: list[str], layers: list[Layer]) -> str:
    """The file that gave the key at `path`, and the key as it is written there."""
    layer = max(reversed(layers), key=lambda layer: _depth_reached(layer.data, path))
    return f"{layer.origin}: {'.'.join((layer.prefix, *path))}"


def _not_finite(data: Tree, path: list[str]) -> Iterator[list[str]]:
    """The keys whose value is YAML's `.nan` or `.inf`, or holds one in a list."""
    if isinstance(data, float) and not math.isfinite(data):
        yield path
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _not_finite(value, [*path, key])
    elif isinstance(data, list) and any(any(_not_finite(item, path)) for item in data):
        yield path


def _written_path(location: tuple[int | str, ...], data: Tree, missing: bool) -> list[str]:
    """The part of pydantic's location that the user wrote, without list positions and names of types."""
    path = [str(part) for part in location]
    return path if missing else path[: _depth_reached(data, path)]


def _depth_reached(data: Tree, path: list[str]) -> int:
    for depth, key in enumerate(path):
        if not isinstance(data, dict) or key not in data:
            return depth
        data = data[key]
    return len(path)


def _reworded(kind: str, message: str, context: Mapping[str, Any]) -> str:
    if kind == "less_than_equal" and context["le"] >= 1000:
        return f"is too large; the limit is {int(context['le']):,}"
    if kind == "too_long":
        return f"has too many entries; the limit is {context['max_length']:,}"
    plainer = {
        "missing": "is required, and a key left empty counts as removed",
        "string_type": "should be text; put it in quotes",
        "model_type": "should be a map of keys",
        "dict_type": "should be a map of keys",
        "too_short": "should not be empty",
    }
    return plainer.get(kind) or message.removeprefix("Value error, ").removeprefix("Input ")
