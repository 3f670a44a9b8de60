"""Which experiment is meant, and the settings of each of its variants."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from cephra.errors import CephraError, Problems
from cephra.ra import keys
from cephra.ra.resolve import Layer, Resolved
from cephra.ra.sections.experiment import MAY_VARY, Experiment
from cephra.ra.tree import Map, Tree, flat, map_in


def chosen(resolved: Resolved) -> tuple[str, Experiment]:
    name, known = resolved.settings.experiment, resolved.settings.experiments
    if name is None or name not in known:
        fault = "names none" if name is None else f"there is no {name!r}"
        raise CephraError(
            f"cephra.experiment: {fault}; {keys.suggestion(name or '', known)}"
            + ("" if name else ", as in pillar='{cephra: {experiment: replicas}}'")
        )
    return name, known[name]


def of(resolved: Resolved, variant: str) -> Resolved:
    name, experiment = chosen(resolved)
    if variant not in experiment.variants:
        raise CephraError(f"cephra.experiments.{name}: has no variant {variant!r}")
    parts = {"common": experiment.common, f"variants.{variant}": experiment.variants[variant]}
    layers = [Layer(f"experiment {name}", data, part) for part, data in parts.items()]
    if problems := [
        f"{layer.origin}: {layer.prefix}.{key}: cannot vary; these can: {', '.join(MAY_VARY)}.image"
        for layer in layers
        for key in paths(layer.settings)
        if key != "cephadm.image" and key.partition(".")[0] not in set(MAY_VARY) - {"cephadm"}
    ]:
        raise Problems(problems)
    # Every variant must measure the same points, and a budget would choose them by their results.
    return resolved.under([*layers, Layer(f"experiment {name}", {"benchmark": {"budget": None}})])


def paths(settings: Mapping[str, Tree]) -> Map:
    """Each value by its dotted key, in the schema's spelling. Unknown keys are left for `resolve` to name."""
    return cast("Map", dict(flat(map_in(keys.spell(dict(settings), [])))))
