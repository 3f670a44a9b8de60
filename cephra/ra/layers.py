"""One source of settings, with its keys spelt as the schema has them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cephra.ra import keys, reading
from cephra.ra.merge import merge
from cephra.ra.tree import Map, Tree, get_map
from cephra.workspace import TREE

OWN_EXPERIMENT = "own"
"""The name that an experiment gets if the site writes it out under `experiment`, in place of naming one."""


@dataclass(frozen=True)
class Layer:
    """The settings of one file, of one part of a file, or of the command line."""

    origin: str
    """Where a user finds it: a file, or the command line."""
    data: Tree
    prefix: str = "cephra"
    """The dotted key under which the user wrote it."""

    @property
    def settings(self) -> Map:
        """The data if it is a map, and else nothing."""
        return get_map(self.data)


def read_layer(path: Path) -> Layer:
    """Read a site or RA file. A file that cephra ships is named by its path within the tree."""
    origin = path.relative_to(TREE) if path.is_relative_to(TREE) else path
    return Layer(str(origin), reading.read(path))


def stack(layers: Sequence[Layer], below: Mapping[str, Tree] | None = None) -> Map:
    """Merge the layers, so that a later one wins."""
    merged = dict(below or {})
    for layer in layers:
        merged = merge(merged, layer.settings)
    return merged


def pop_key(data: Map, name: str) -> Tree:
    """Remove a key, however the user has spelt it, and give its value. None if it is not there."""
    for key in data:
        if keys.fold(key) == name:
            return data.pop(key)
    return None


def expect_map(data: Tree, where: str, problems: list[str]) -> Map:
    """Give the data as a map. Anything else counts as empty, and as a problem unless it is null."""
    if data is not None and not isinstance(data, dict):
        problems.append(f"{where}: should be a map of keys")
    return get_map(data)


def respell(layer: Layer, problems: list[str]) -> Layer:
    """Give a copy of the layer with its keys in the schema's spelling. An unknown key is left out, and is a problem."""
    where = f"{layer.origin}: {layer.prefix}"
    data = expect_map(reading.copy_plain(layer.data, layer.origin), where, problems)
    _name_inline_experiment(data, where, problems)
    faults: list[tuple[keys.Path, str]] = []
    known = keys.spell(data, faults)
    for path, fault in faults:
        problems.append(f"{where}.{'.'.join(path)}: {fault}")
    return Layer(layer.origin, known, layer.prefix)


def _name_inline_experiment(data: Map, where: str, problems: list[str]) -> None:
    """Move an experiment that is written out under `experiment` to `experiments`, and leave its name in its place."""
    if "experiment" not in map(keys.fold, data):
        return
    experiment = pop_key(data, "experiment")
    if isinstance(experiment, dict):
        others = expect_map(pop_key(data, "experiments"), f"{where}.experiments", problems)
        data["experiments"] = {**others, OWN_EXPERIMENT: experiment}
        experiment = OWN_EXPERIMENT
    data["experiment"] = experiment
