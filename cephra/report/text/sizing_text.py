"""A sizing as people read it."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.diagnosis.sizing.types import Conversion, MeasuredLoad, Sized
from cephra.english import counted
from cephra.plan.advice import NEAR_FULL
from cephra.ra.amounts import bytes_text
from cephra.report.text import layout
from cephra.results import figures
from cephra.units import rate_text, size_text

CHOSEN = {"recommended": "the paper's advice", "knee": "the knee", "no knee": "no knee"}


def lines(found: Sized) -> list[str]:
    basis, rules = found["basis"], found["rules"]
    erasure = basis["pool"]["erasure"]
    pool = "erasure coding {k}+{m}".format(**erasure) if erasure else counted(basis["pool"]["size"], "replica")
    source = basis.get("ra") or f"run {basis['run']}"
    serves = [f"{_name(key)}: {_amount(key, amount)}" for key, amount in found["serves"].items()]
    if found["streams"]:
        kinds = (f"{n:,} {name} at {rate_text(rules['streams'][name])}" for name, n in found["streams"].items())
        serves.append(f"video streams: {', or '.join(kinds)}")
    return [
        f"{counted(found['nodes'], 'node')} with {counted(found['drives'], 'drive')}, {_decision(found)}.",
        *([found["extrapolation"], "", *_demands(found)] if found["extrapolation"] else []),
        *layout.listed("They serve, of each speed alone", serves),
        "",
        f"Basis: {source}, {counted(basis['nodes'], 'node')} with {counted(basis['drives'], 'drive')}, pool of {pool}",
        *(_loads(basis["loads"]) if basis["loads"] else []),
        *(_conversion(found["conversion"]) if found["conversion"] else []),
        *layout.listed("Warnings", found["warnings"]),
    ]


def _conversion(found: Conversion) -> list[str]:
    def how(key: str) -> str:
        if key not in found["work"]:
            return "raw space for each byte"
        what = "OSD operations for each I/O" if key.endswith("iops") else "bytes moved for each byte"
        return "{}: {:.3g} become {:.3g}".format(what, *found["work"][key])

    rows = [[_name(key), how(key), f"{factor:.2f}"] for key, factor in found["factors"].items()]
    return [
        "",
        f"Converted from {found['from']} to {found['to']}",
        *layout.table(("for", "by", "factor"), rows, left=2),
    ]


def _name(key: str) -> str:
    return key.replace("_", " ").replace("iops", "IOPS")


def _amount(key: str, amount: float) -> str:
    return figures.count(amount) if key.endswith("iops") else bytes_text(amount) + "/s" * (key != "capacity")


def _decision(found: Sized) -> str:
    key = found["decided_by"]
    if key is None or key == "minimum":
        return "the fewest that the rules allow" if key else "as measured"
    shared = found["nodes"] > found["demands"][key]["nodes"]
    return f"decided by {_name(key)}" + " together with the other speeds" * shared


def _demands(found: Sized) -> list[str]:
    rules, speed, each = found["rules"], found["speed"], found["basis"]["per_node"]
    rows = [
        [
            _name(key),
            _amount(key, own["amount"]),
            _amount(key, each[key]),
            f"{own['node_shares']:,.2f}",
            f"{own['nodes']:,}",
        ]
        for key, own in found["demands"].items()
    ]
    said = []
    if speed and len(found["demands"].keys() - {"capacity"}) > 1:
        if speed["rule"] == "sum":
            rows.append(["speeds together", "", "", f"{speed['node_shares']:,.2f}", f"{speed['nodes']:,}"])
            said.append("The speeds share the same nodes, so their shares are added. See --apart.")
        else:
            said.append("The speeds never come at once, so the largest counts.")
    if speed and rules["spare_nodes"]:
        said.append(f"Speeds get {counted(rules['spare_nodes'], 'spare node')}.")
    if "capacity" in found["demands"]:
        lost = f", and {NEAR_FULL:.0%} after the loss of {counted(rules['heal_nodes'], 'node')}"
        said.append(f"Data may fill {rules['fill_percent']:g}% of the drives{lost * bool(rules['heal_nodes'])}.")
    rows.append(["minimum", "", "", "", str(found["minimum_nodes"])])
    return [*layout.table(("demand", "amount", "per node", "shares", "nodes"), rows), *(f"  {line}" for line in said)]


def _loads(loads: Mapping[str, MeasuredLoad]) -> list[str]:
    rows = [
        [
            _name(key),
            load["workload"],
            CHOSEN[load["chosen"]],
            size_text(load["block_size"]),
            str(load["clients"] or ""),
            str(load["queue_depth"] or ""),
            _amount(key, load["rate"]),
            figures.latency(load["lat_mean_s"]),
        ]
        for key, load in loads.items()
    ]
    return layout.table(("for", "workload", "load", "block", "clients", "depth", "rate", "latency"), rows, left=3)
