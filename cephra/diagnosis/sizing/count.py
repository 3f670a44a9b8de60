"""From demands to nodes. A node is one like those measured, and each is taken to add as much as those did."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from cephra.diagnosis.sizing import conversion
from cephra.diagnosis.sizing.basis import Basis
from cephra.diagnosis.sizing.speeds import SPEEDS
from cephra.diagnosis.sizing.types import Demand, Measured, MeasuredLoad, MeasuredPool, Origin, Sized, Speeds
from cephra.english import counted
from cephra.errors import CephraError, Problems
from cephra.model.limits import MOST_HOSTS
from cephra.node.ceph.healing import NEAR_FULL
from cephra.ra.sections.planning import Sizing

FAR_EXTRAPOLATION = 4
"""An answer of so many times the measured cluster gets a warning of its own."""
RELATIVE_ROUNDING_ERROR = 1e-12
STREAM_ROUNDING_ERROR = 1e-6
"""These two keep a float's last digit from adding a node or losing a stream."""


def answer(
    basis: Basis,
    rules: Sizing,
    demands: Mapping[str, float],
    apart: bool = False,
    protection: str | None = None,
    survive: str | None = None,
) -> Sized:
    """Answer `cephra size`. `protection` and `survive` are its options as the user wrote them."""
    converted = None
    if protection is not None:
        basis, converted = conversion.convert(basis, conversion.parse_protection(protection))
    if survive is not None:
        rules = conversion.add_spare_nodes(survive, basis.sized_pool, rules)
    sized = count_nodes(basis, rules, demands, apart)
    if sized["nodes"] > MOST_HOSTS:
        decider = sized["decided_by"] or ""
        option = _name_option(decider) if decider in demands else "cephra.sizing"
        raise CephraError(f"{option}: that takes {sized['nodes']:,} hosts; the limit is {MOST_HOSTS:,}")
    sized["conversion"] = converted
    if survive is not None:
        sized["warnings"] += conversion.warn_of_pause(basis.sized_pool, rules)
    return sized


def count_nodes(basis: Basis, rules: Sizing, demands: Mapping[str, float], apart: bool = False) -> Sized:
    """Count the nodes that meet the demands. Without demands, describe the measured cluster itself.

    With `apart`, the demands for speed never come at once, so the largest counts in place of their sum.
    """
    per_node = _divide_among_nodes(basis)
    _require_figures(basis, per_node, demands)
    sized_demands = {name: _size_demand(name, amount, per_node[name], rules) for name, amount in demands.items()}
    speed_shares = {name: demand["node_shares"] for name, demand in sized_demands.items() if name in SPEEDS}
    load = max(speed_shares.values(), default=0) if apart else sum(speed_shares.values())

    counts = {}
    speed: Speeds | None = None
    if speed_shares:
        heaviest = max(speed_shares, key=lambda name: speed_shares[name])
        counts[heaviest] = _round_up(load) + rules.spare_nodes
        speed = {"rule": "largest" if apart else "sum", "node_shares": load, "nodes": counts[heaviest]}
    if "capacity" in demands:
        counts["capacity"] = sized_demands["capacity"]["nodes"]
    counts["minimum"] = max(rules.min_nodes, basis.sized_pool.width + rules.heal_nodes)
    decider = max(counts, key=lambda name: counts[name]) if demands else None
    nodes = counts[decider] if decider else basis.nodes

    warnings = list(basis.warnings)
    for name, measured in basis.speeds.items():
        if name in demands or not demands:
            warnings += measured.caveats
    warnings += _list_cautions(basis, rules, nodes, load)
    serves = _add_up_nodes(per_node, nodes, rules)
    return {
        "nodes": nodes,
        "drives": _round_up(nodes * basis.drives / basis.nodes),
        "drives_per_node": basis.drives / basis.nodes,
        "decided_by": decider,
        "demands": sized_demands,
        "speed": speed,
        "minimum_nodes": counts["minimum"],
        "serves": serves,
        "streams": _count_streams(serves.get("read_bandwidth"), rules),
        "rules": {
            "min_nodes": rules.min_nodes,
            "production_nodes": rules.production_nodes,
            "fill_percent": rules.fill_percent,
            "heal_nodes": rules.heal_nodes,
            "spare_nodes": rules.spare_nodes,
            "streams": dict(rules.streams),
        },
        "basis": _describe_basis(basis, per_node),
        "conversion": None,
        "extrapolated": bool(demands),
        "extrapolation": _describe_extrapolation(basis, nodes) if demands else None,
        "warnings": warnings,
    }


def _name_option(demand: str) -> str:
    return "--" + demand.replace("_", "-")


def _divide_among_nodes(basis: Basis) -> dict[str, float]:
    """Work out what one node delivers of each demand that the basis has a figure for."""
    per_node = {name: speed.rate * speed.factor / basis.nodes for name, speed in basis.speeds.items()}
    if basis.raw_size:
        per_node["capacity"] = basis.raw_size / basis.nodes / basis.sized_pool.overhead
    return per_node


def _require_figures(basis: Basis, per_node: Mapping[str, float], demands: Mapping[str, float]) -> None:
    missing = [f"{_name_option(name)}: {basis.lacking[name]}" for name in demands if name not in per_node]
    if missing:
        raise Problems(missing)
    if not per_node:
        raise Problems([f"nothing to size from: {basis.lacking['read_iops']}, and {basis.lacking['capacity']}"])


def _size_demand(name: str, amount: float, per_node: float, rules: Sizing) -> Demand:
    """Count the nodes that one demand would take by itself."""
    node_shares = amount / per_node
    if name in SPEEDS:
        nodes = _round_up(node_shares) + rules.spare_nodes
    else:
        within_fill_limit = _round_up(node_shares * 100 / rules.fill_percent)
        # Once the lost nodes' data is restored, the others must still be below Ceph's near-full warning.
        able_to_heal = _round_up(node_shares / NEAR_FULL) + rules.heal_nodes
        nodes = max(within_fill_limit, able_to_heal)
    return {"amount": amount, "node_shares": node_shares, "nodes": nodes}


def _round_up(count: float) -> int:
    return max(math.ceil(count * (1 - RELATIVE_ROUNDING_ERROR)), 1)


def _add_up_nodes(per_node: Mapping[str, float], nodes: int, rules: Sizing) -> dict[str, float]:
    """Work out what so many nodes deliver under the rules, of each demand alone."""
    working_nodes = max(nodes - rules.spare_nodes, 0)
    serves = {name: rate * working_nodes for name, rate in per_node.items() if name in SPEEDS}
    if "capacity" in per_node:
        within_fill_limit = nodes * rules.fill_percent / 100
        able_to_heal = max(nodes - rules.heal_nodes, 0) * NEAR_FULL
        serves["capacity"] = per_node["capacity"] * min(within_fill_limit, able_to_heal)
    return serves


def _count_streams(read_bytes_per_s: float | None, rules: Sizing) -> dict[str, int] | None:
    if not read_bytes_per_s:
        return None
    return {
        name: math.floor(read_bytes_per_s * 8 / bits_per_s + STREAM_ROUNDING_ERROR)
        for name, bits_per_s in rules.streams.items()
    }


def _describe_basis(basis: Basis, per_node: Mapping[str, float]) -> Measured:
    loads: dict[str, MeasuredLoad] = {
        name: {
            "workload": speed.workload,
            "block_size": speed.point.test.block_size,
            "clients": speed.point.test.clients or None,
            "queue_depth": speed.point.test.queue_depth or None,
            "chosen": speed.chosen,
            "rate": speed.rate,
            "lat_mean_s": speed.point.lat_mean_s,
        }
        for name, speed in basis.speeds.items()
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
        "per_node": dict(per_node),
    }


def _describe_extrapolation(basis: Basis, nodes: int) -> str:
    return (
        f"This extrapolates from {counted(basis.nodes, 'node')} to {nodes:,}, as if each node added as much as those "
        "did. Measure before you rely on it."
    )


def _list_cautions(basis: Basis, rules: Sizing, nodes: int, load: float) -> Iterator[str]:
    """Warn of what follows from the number of nodes. `load` is the demand for speed, in nodes."""
    if nodes > FAR_EXTRAPOLATION * basis.nodes:
        yield f"That is {nodes / basis.nodes:,.1f} times the measured cluster. Network and clients must grow too."
    if nodes < basis.sized_pool.width:
        yield f"That protection takes {basis.sized_pool.width} hosts."
    if nodes < rules.production_nodes:
        yield f"One node is {1 / nodes:.0%} of the cluster. Production calls for {rules.production_nodes} nodes."
    if load > nodes - 1:
        percent_left = math.floor(100 * (nodes - 1) / load)
        yield f"With a node down, the rest meet {percent_left}% of the speed at best. See sizing.spare_nodes."
