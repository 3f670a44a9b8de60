"""How one layer of settings goes on top of another."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from cephra.ra.tree import Map, Tree


def merge(base: Mapping[str, Tree], layer: Mapping[str, Tree]) -> Map:
    """Put a layer on a base: maps merge, other values replace, and null removes. Neither argument is changed."""
    merged = copy.deepcopy(dict(base))
    for key, value in layer.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value)
        else:
            merged[key] = copy.deepcopy(value)
    return merged
