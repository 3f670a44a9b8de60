"""One source of settings, with its keys spelt as the schema has them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cephra.ra import keys, reading
from cephra.ra.merge import merge
from cephra.ra.tree import Map, Tree, map_in
from cephra.workspace import TREE

OWN_EXPERIMENT = "own"
"""The name of one that is written in the place of a name."""


@dataclass(frozen=True)
class Layer:
    origin: str
    """Where a user finds it: a file, or the command line."""
    data: Tree
    prefix: str = "cephra"

    @property
    def settings(self) -> Map:
        return map_in(self.data)


def file_layer(path: Path) -> Layer:
    return Layer(str(path.relative_to(TREE) if path.is_relative_to(TREE) else path), reading.read(path))


def stacked(layers: Sequence[Layer], below: Mapping[str, Tree] = {}) -> Map:
    return functools.reduce(merge, (layer.settings for layer in layers), dict(below))


def take(data: Map, name: str, otherwise: Tree = None) -> Tree:
    return data.pop(next((key for key in data if keys.folded(key) == name), name), otherwise)


def as_map(data: Tree, where: str, problems: list[str]) -> Map:
    if data is not None and not isinstance(data, dict):
        problems.append(f"{where}: should be a map of keys")
    return map_in(data)


def spelt(layer: Layer, problems: list[str]) -> Layer:
    data = as_map(reading.plain(layer.data, layer.origin), f"{layer.origin}: {layer.prefix}", problems)
    has_experiment = "experiment" in map(keys.folded, data)
    if isinstance(experiment := take(data, "experiment"), dict):
        others = as_map(take(data, "experiments"), f"{layer.origin}: {layer.prefix}.experiments", problems)
        data["experiments"], experiment = {**others, OWN_EXPERIMENT: experiment}, OWN_EXPERIMENT
    data |= {"experiment": experiment} if has_experiment else {}
    unknown: list[tuple[keys.Path, str]] = []
    known = keys.spell(data, unknown)
    problems += [f"{layer.origin}: {'.'.join((layer.prefix, *path))}: {fault}" for path, fault in unknown]
    return Layer(layer.origin, known, layer.prefix)
