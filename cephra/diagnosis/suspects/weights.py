"""Finds the CRUSH weights, reweights and primary affinities that are far from what they should be."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cephra.diagnosis.case import Observed, select_figure
from cephra.node.evidence.types import OsdWeights

TIB = 2**40
"""Ceph gives a new OSD a CRUSH weight of 1 for so many bytes."""
ODD_RATIO = 1.4
"""A weight is odd if it is so many times more or less than it should be. Balancing by hand stays below that."""
SHARE_AT_DEFAULT = 1 / 3
"""If fewer OSDs have their size as their CRUSH weight, the cluster has a scale of its own."""


class Kind(NamedTuple):
    """One of an OSD's three weights."""

    key: str
    """As in `ceph osd tree`."""
    set_in: str
    command: str


CRUSH_WEIGHT = Kind("crush_weight", "the CRUSH map", "ceph osd crush reweight")
REWEIGHT = Kind("reweight", "the OSD map", "ceph osd reweight")
AFFINITY = Kind("primary_affinity", "the OSD map", "ceph osd primary-affinity")


class OddWeight(NamedTuple):
    osd: str
    kind: Kind
    value: float
    usual: float


def find_odd_weights(point: Observed) -> list[OddWeight]:
    """Find the odd weights of the OSDs that were watched in a point."""
    rotational = {name: bool(osd.get("rotational")) for name, osd in point.osds.items()}
    return find_odd_among(point.in_force.weights, rotational)


def find_odd_among(weights: Mapping[str, OsdWeights], rotational: Mapping[str, bool]) -> list[OddWeight]:
    """Find the odd weights among OSDs that share a load. `rotational` says of each OSD to judge whether it spins."""
    odd = [*_find_odd_crush_weights(weights)]
    for kind in (REWEIGHT, AFFINITY):
        values = select_figure(weights, kind.key)
        # Only the proportions count, so the same low value on all OSDs does nothing.
        highest = max(values.values(), default=0)
        odd += [OddWeight(osd, kind, value, highest) for osd, value in values.items() if _is_far(value, highest)]
    return [weight for weight in odd if weight.osd in rotational and not _spares_a_disk(rotational, weight)]


def _find_odd_crush_weights(by_osd: Mapping[str, OsdWeights]) -> Iterator[OddWeight]:
    """Find the CRUSH weights that do not fit the size of their OSD."""
    weights = select_figure(by_osd, CRUSH_WEIGHT.key)
    sizes = select_figure(by_osd, "size_bytes")
    per_tib = {osd: weight * TIB / sizes[osd] for osd, weight in weights.items() if sizes.get(osd)}
    if not per_tib:
        return
    at_default = [osd for osd, weight in per_tib.items() if not _is_far(weight, 1)]
    scale = 1 if len(at_default) >= SHARE_AT_DEFAULT * len(per_tib) else statistics.median(per_tib.values())
    for osd, weight in per_tib.items():
        if _is_far(weight, scale):
            yield OddWeight(osd, CRUSH_WEIGHT, weights[osd], scale * sizes[osd] / TIB)


def _is_far(value: float, usual: float) -> bool:
    return value > usual * ODD_RATIO or value * ODD_RATIO < usual


def _spares_a_disk(rotational: Mapping[str, bool], weight: OddWeight) -> bool:
    """Tell whether a low affinity keeps reads off a spinning disk in favour of SSDs, which makes them faster."""
    has_ssds = not all(rotational.values())
    return weight.kind is AFFINITY and has_ssds and rotational[weight.osd]
