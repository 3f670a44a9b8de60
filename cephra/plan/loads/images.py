"""How the RBD images are made, and the room that they take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra import drivers
from cephra.errors import CephraError
from cephra.model.point import Point, loads_of
from cephra.ra.schema import Pool
from cephra.ra.sections.method import Images


def users(points: Sequence[Point]) -> list[Point]:
    return [load for load in loads_of(points) if drivers.named(load.tool).works_on == "images"]


def copies(pools: Mapping[str, Pool], points: Sequence[Point]) -> float:
    """Raw bytes for each byte of a client's image. A thin image, a snapshot or a clone can take as much again."""
    filled = {load.pool for load in users(points)}
    derived = {load.pool for load in users(points) if "image" in load.options}
    return sum(pools[name].overhead for name in (*filled, *derived))


def creation_options(images: Images, points: Sequence[Point]) -> list[str]:
    features = images.features
    for load in users(points):
        where = f"cephra.benchmark.workloads.{load.workload}"
        if load.tool == "rbd" and load.writes and load.jobs > load.clients:
            features = features or ["layering"]
            if "exclusive-lock" in features:
                raise CephraError(f"{where}: its jobs would fight over the exclusive-lock of benchmark.images.features")
        if load.options.get("image") == "clone" and features and "layering" not in features:
            raise CephraError(f"{where}: a clone needs layering in benchmark.images.features")
    sized = [f"--object-size={images.object_size // 2**10}K"] if images.object_size else []
    return [*sized, *(f"--image-feature={feature}" for feature in features or ())]
