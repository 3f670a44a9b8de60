"""From demands to nodes. A node is one like those measured, and each is taken to add as much as those did."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from cephra.diagnosis.sizing.basis import SPEEDS, Basis
from cephra.diagnosis.sizing.types import Measured, MeasuredLoad, MeasuredPool, Origin, Rules, Sized
from cephra.english import counted
from cephra.errors import Problems
from cephra.plan.advice import NEAR_FULL
from cephra.ra.sections.planning import Sizing
from cephra.results.validation import checked

FAR = 4
"""So many times the measured cluster gets a warning of its own."""


def size(basis: Basis, rules: Sizing, demands: Mapping[str, float], apart: bool = False) -> Sized:
    """Without demands, the measured cluster itself. With `apart`, the demands for speed never come at once."""
    have = {*basis.speeds, *(["capacity"] if basis.raw_size else [])}
    if missing := [f"--{key.replace('_', '-')}: {basis.lacking[key]}" for key in demands if key not in have]:
        raise Problems(missing)
    if not have:
        raise Problems([f"nothing to size from: {basis.lacking['read_iops']}, and {basis.lacking['capacity']}"])
    pool = basis.target or basis.pool
    each = {key: speed.rate * speed.factor / basis.nodes for key, speed in basis.speeds.items()}
    if basis.raw_size:
        each["capacity"] = basis.raw_size / basis.nodes / pool.overhead
    worth = {key: amount / each[key] for key, amount in demands.items()}
    own = {
        key: _to_hold(share, rules) if key == "capacity" else _whole(share) + rules.spare_nodes
        for key, share in worth.items()
    }
    busy = {key: share for key, share in worth.items() if key in SPEEDS}
    load = max(busy.values(), default=0) if apart else sum(busy.values())
    counts = {max(busy, key=lambda key: busy[key]): _whole(load) + rules.spare_nodes} if busy else {}
    for_speed = next(iter(counts.values()), None)
    counts |= {key: own[key] for key in own.keys() - busy.keys()}
    counts["minimum"] = max(rules.min_nodes, pool.width + rules.heal_nodes)
    decider = max(counts, key=lambda key: counts[key]) if demands else None
    nodes = counts[decider] if decider else basis.nodes

    serves = {key: rate * max(nodes - rules.spare_nodes, 0) for key, rate in each.items() if key in SPEEDS}
    if "capacity" in each:
        healing = max(nodes - rules.heal_nodes, 0) * NEAR_FULL
        serves["capacity"] = each["capacity"] * min(nodes * rules.fill_percent / 100, healing)
    reads = serves.get("read_bandwidth")
    shown = [key for key in basis.speeds if key in demands or not demands]
    return {
        "nodes": nodes,
        "drives": _whole(nodes * basis.drives / basis.nodes),
        "drives_per_node": basis.drives / basis.nodes,
        "decided_by": decider,
        "demands": {key: {"amount": demands[key], "node_shares": worth[key], "nodes": own[key]} for key in demands},
        "speed": {"rule": "largest" if apart else "sum", "node_shares": load, "nodes": for_speed} if busy else None,
        "minimum_nodes": counts["minimum"],
        "serves": serves,
        "streams": {name: math.floor(reads * 8 / bits + 1e-6) for name, bits in rules.streams.items()}
        if reads
        else None,
        "rules": checked(rules.model_dump(exclude={"loads"}), Rules, "cephra.sizing"),
        "basis": _described(basis, each),
        "conversion": None,
        "extrapolated": bool(demands),
        "extrapolation": _extrapolation(basis, nodes) if demands else None,
        "warnings": [
            *basis.warnings,
            *(caveat for key in shown for caveat in basis.speeds[key].caveats),
            *_cautions(basis, rules, nodes, load),
        ],
    }


def _whole(nodes: float) -> int:
    """Rounded up, but not for a float's last digit."""
    return max(math.ceil(nodes * (1 - 1e-12)), 1)


def _to_hold(full_nodes: float, rules: Sizing) -> int:
    """Within the fill limit, and below Ceph's near-full warning once the lost nodes' data is restored."""
    return max(_whole(full_nodes * 100 / rules.fill_percent), _whole(full_nodes / NEAR_FULL) + rules.heal_nodes)


def _described(basis: Basis, each: Mapping[str, float]) -> Measured:
    loads: dict[str, MeasuredLoad] = {
        key: {
            "workload": speed.workload,
            "block_size": speed.spot.test["block_size"],
            "clients": speed.spot.test.get("clients"),
            "queue_depth": speed.spot.test.get("queue_depth"),
            "chosen": speed.chosen,
            "rate": speed.rate,
            "lat_mean_s": speed.spot.lat_mean_s,
        }
        for key, speed in basis.speeds.items()
    }
    erasure = basis.pool.erasure
    pool: MeasuredPool = {
        "name": basis.pool_name,
        "size": basis.pool.size,
        "erasure": {"k": erasure.k, "m": erasure.m} if erasure else None,
    }
    origin: Origin = {"ra": basis.name} if basis.kind == "ra" else {"run": basis.name}
    return {
        **origin,
        "nodes": basis.nodes,
        "drives": basis.drives,
        "pool": pool,
        "loads": loads,
        "per_node": dict(each),
    }


def _extrapolation(basis: Basis, nodes: int) -> str:
    return (
        f"This extrapolates from {counted(basis.nodes, 'node')} to {nodes:,}, as if each node added as much as those "
        "did. Measure before you rely on it."
    )


def _cautions(basis: Basis, rules: Sizing, nodes: int, load: float) -> Iterator[str]:
    if nodes > FAR * basis.nodes:
        yield f"That is {nodes / basis.nodes:,.1f} times the measured cluster. Network and clients must grow too."
    if nodes < (width := (basis.target or basis.pool).width):
        yield f"That protection takes {width} hosts."
    if nodes < rules.production_nodes:
        yield f"One node is {1 / nodes:.0%} of the cluster. Production calls for {rules.production_nodes} nodes."
    if load > nodes - 1:
        left = math.floor(100 * (nodes - 1) / load)
        yield f"With a node down, the rest meet {left}% of the speed at best. See sizing.spare_nodes."
