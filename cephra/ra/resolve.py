"""From layers to validated settings. Salt's pillar and `cephra plan` both come through `resolve`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cephra.errors import Problems
from cephra.ra import catalog, keys, reading
from cephra.ra.fields import lowered
from cephra.ra.merge import merge
from cephra.ra.schema import Settings
from cephra.workspace import TREE

NO_RA = "neutral"


@dataclass(frozen=True)
class Layer:
    origin: str
    """Where a user finds it: a file, or the command line."""
    data: Any
    prefix: str = "cephra"


@dataclass(frozen=True)
class Resolved:
    paper: Settings
    """The RA as published, on the defaults."""
    settings: Settings
    """The same with the site and the command line on top."""

    @property
    def name(self) -> str:
        return self.settings.ra or NO_RA


def file_layer(path: Path) -> Layer:
    return Layer(str(path.relative_to(TREE) if path.is_relative_to(TREE) else path), reading.read(path))


def resolve(site: Layer | None = None, command_line: Sequence[Layer] = ()) -> Resolved:
    """Later wins: defaults, the RA, the site, its overrides for that RA, the command line."""
    problems: list[str] = []
    own, overrides = _split(site or Layer("no site", {}), problems)
    given = [_spelt(layer, problems) for layer in command_line]
    name = _chosen_ra([own, *given], problems)

    ra_file = catalog.NEUTRAL if name is None else catalog.shipped()[name]
    base = [_spelt(file_layer(path), problems) for path in (catalog.DEFAULTS, ra_file)]
    paper = merge(merge(base[0].data, base[1].data), {"ra": name})
    merged = paper
    if isinstance(own.data.get("benchmark"), dict) and "workloads" in own.data["benchmark"]:
        merged = merge(merged, {"benchmark": {"workloads": None}})
    local = [own, *([overrides[name]] if name in overrides else []), *given]
    for layer in local:
        merged = merge(merged, layer.data)

    settings = _validated(merge(merged, {"ra": name}), [*base, *local], problems)
    if settings is None or problems:
        raise Problems(problems)
    return Resolved(Settings.model_validate(paper), settings)


def _as_map(data: Any, where: str, problems: list[str]) -> dict[str, Any]:
    if data is not None and not isinstance(data, dict):
        problems.append(f"{where}: should be a map of keys")
    return data if isinstance(data, dict) else {}


def _spelt(layer: Layer, problems: list[str]) -> Layer:
    data = _as_map(reading.plain(layer.data, layer.origin), f"{layer.origin}: {layer.prefix}", problems)
    unknown: list[tuple[keys.Path, str]] = []
    spelt = keys.spell(data, unknown)
    problems += [f"{layer.origin}: {'.'.join((layer.prefix, *path))}: {fault}" for path, fault in unknown]
    return Layer(layer.origin, spelt, layer.prefix)


def _split(site: Layer, problems: list[str]) -> tuple[Layer, dict[str, Layer]]:
    """The site's own settings, and its overrides by RA. Those for other RAs are spell-checked too."""
    data = _as_map(reading.plain(site.data, site.origin), f"{site.origin}: cephra", problems)
    key = next((key for key in data if keys.folded(key) == "overrides"), "")
    overrides = {}
    for written, settings in _as_map(data.pop(key, None), f"{site.origin}: cephra.overrides", problems).items():
        prefix = f"cephra.overrides.{written}"
        if lowered(written) not in catalog.shipped():
            problems.append(f"{site.origin}: {prefix}: {_unknown_ra(written)}")
        overrides[lowered(written)] = _spelt(Layer(site.origin, settings, prefix), problems)
    return _spelt(Layer(site.origin, data), problems), overrides


def _chosen_ra(layers: list[Layer], problems: list[str]) -> str | None:
    layer = next((layer for layer in reversed(layers) if "ra" in layer.data), None)
    if layer is None or layer.data["ra"] is None:
        return None
    name = str(lowered(layer.data["ra"]))
    if name not in catalog.shipped():
        raise Problems([*problems, f"{layer.origin}: cephra.ra: {_unknown_ra(name)}"])
    return name


def _unknown_ra(name: str) -> str:
    return f"unknown RA {name!r}; {keys.suggestion(name, catalog.shipped())}"


def _validated(data: dict[str, Any], layers: list[Layer], problems: list[str]) -> Settings | None:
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


def _written_path(location: tuple[int | str, ...], data: Any, missing: bool) -> list[str]:
    """The part of pydantic's location that the user wrote, without list positions and names of types."""
    path = [str(part) for part in location]
    return path if missing else path[: _depth_reached(data, path)]


def _depth_reached(data: Any, path: list[str]) -> int:
    for depth, key in enumerate(path):
        if not isinstance(data, dict) or key not in data:
            return depth
        data = data[key]
    return len(path)


def _reworded(kind: str, message: str) -> str:
    plainer = {
        "missing": "is required",
        "string_type": "should be text; put it in quotes",
        "model_type": "should be a map of keys",
        "dict_type": "should be a map of keys",
        "too_short": "should not be empty",
    }
    return plainer.get(kind) or message.removeprefix("Value error, ").removeprefix("Input ")
