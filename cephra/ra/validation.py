"""Validates merged settings, and tells each fault by the file and the key that the user wrote."""

from __future__ import annotations

from pydantic import ValidationError

from cephra.ra.layers import Layer
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree


def validated(data: Map, layers: list[Layer], problems: list[str]) -> Settings | None:
    try:
        return Settings.model_validate(data)
    except ValidationError as invalid:
        messages: dict[str, str] = {}
        for error in invalid.errors(include_input=False, include_url=False):
            path = _written_path(error["loc"], data, missing=error["type"] == "missing")
            layer = max(reversed(layers), key=lambda layer: _depth_reached(layer.data, path))
            place = f"{layer.origin}: {'.'.join((layer.prefix, *path))}"
            messages.setdefault(place, _reworded(error["type"], error["msg"]))
        problems += [f"{place}: {message}" for place, message in messages.items()]
        return None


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


def _reworded(kind: str, message: str) -> str:
    plainer = {
        "missing": "is required, and a key left empty counts as removed",
        "string_type": "should be text; put it in quotes",
        "model_type": "should be a map of keys",
        "dict_type": "should be a map of keys",
        "too_short": "should not be empty",
    }
    return plainer.get(kind) or message.removeprefix("Value error, ").removeprefix("Input ")
