"""One source of settings, with its keys spelt as the schema has them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cephra.ra import keys, reading
from cephra.ra.merge import merge
from cephra.workspace import TREE

OWN_EXPERIMENT = "own"
"""The name of one that is written in the place of a name."""


@dataclass(frozen=True)
class Layer:
    origin: str
    """Where a user finds it: a file, or the command line."""
    data: Any
    prefix: str = "cephra"


def file_layer(path: Path) -> Layer:
    return Layer(str(path.relative_to(TREE) if path.is_relative_to(TREE) else path), reading.read(path))


def stacked(layers: Sequence[Layer], below: Mapping[str, Any] = {}) -> dict[str, Any]:
    return functools.reduce(merge, (layer.data for layer in layers), dict(below))


def take(data: dict[str, Any], name: str, otherwise: Any = None) -> Any:
    return data.pop(next((key for key in data if keys.folded(key) == name), name), otherwise)


def as_map(data: Any, where: str, problems: list[str]) -> dict[str, Any]:
    if data is not None and not isinstance(data, dict):
        problems.append(f"{where}: should be a map of keys")
    return data if isinstance(data, dict) else {}


def spelt(layer: Layer, problems: list[str]) -> Layer:
    data = as_map(reading.plain(layer.data, layer.origin), f"{layer.origin}: {layer.prefix}", problems)
    if isinstance(experiment := take(data, "experiment", ...), dict):
        others = as_map(take(data, "experiments"), f"{layer.origin}: {layer.prefix}.experiments", problems)
        data["experiments"], experiment = {**others, OWN_EXPERIMENT: experiment}, OWN_EXPERIMENT
    data |= {} if experiment is ... else {"experiment": experiment}
    unknown: list[tuple[keys.Path, str]] = []
    known = keys.spell(data, unknown)
    problems += [f"{layer.origin}: {'.'.join((layer.prefix, *path))}: {fault}" for path, fault in unknown]
    return Layer(layer.origin, known, layer.prefix)
