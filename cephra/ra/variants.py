"""Which experiment is meant, and the settings of each of its variants."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from cephra.errors import CephraError, Problems
from cephra.ra import keys, reading
from cephra.ra.layers import Layer
from cephra.ra.resolve import Resolved
from cephra.ra.tree import Map, flatten, get_map
from cephra.studies.experiment.settings import MAY_VARY, Experiment


def find_experiment(resolved: Resolved) -> tuple[str, Experiment]:
    """Find the experiment that `cephra.experiment` names, and give its name too."""
    name = resolved.settings.experiment
    known = resolved.settings.experiments
    if name is None:
        example = "pillar='{cephra: {experiment: replicas}}'"
        raise CephraError(f"cephra.experiment: names none; {keys.suggest('', known)}, as in {example}")
    if name not in known:
        raise CephraError(f"cephra.experiment: there is no {name!r}; {keys.suggest(name, known)}")
    return name, known[name]


def resolve_variant(resolved: Resolved, variant: str) -> Resolved:
    """Resolve the settings of one variant of the site's experiment."""
    name, experiment = find_experiment(resolved)
    if variant not in experiment.variants:
        raise CephraError(f"cephra.experiments.{name}: has no variant {variant!r}")
    origin = f"experiment {name}"
    layers = [
        Layer(origin, reading.copy_plain(experiment.common, origin), "common"),
        Layer(origin, reading.copy_plain(experiment.variants[variant], origin), f"variants.{variant}"),
    ]
    problems = []
    for layer in layers:
        for key in flatten_settings(layer.settings):
            if not _may_vary(key):
                problems.append(f"{origin}: {layer.prefix}.{key}: cannot vary; these can: {', '.join(MAY_VARY)}.image")
    if problems:
        raise Problems(problems)
    # Every variant must measure the same points, and a budget or a baseline would choose them by their results.
    as_planned = Layer(origin, {"benchmark": {"budget": None, "against": None}})
    return resolved.under([*layers, as_planned])


def _may_vary(dotted_key: str) -> bool:
    section = dotted_key.partition(".")[0]
    if section == "cephadm":
        return dotted_key == "cephadm.image"
    return section in MAY_VARY


def flatten_settings(settings: Mapping[str, object]) -> Map:
    """Give each value by its dotted key, in the schema's spelling. Unknown keys are left for `resolve` to name."""
    spelt = keys.spell(reading.copy_plain(settings, "settings"), faults=[])
    return cast("Map", dict(flatten(get_map(spelt))))
