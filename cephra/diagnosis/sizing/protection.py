"""Sizing for another protection than the one measured, and for a failure to survive."""

from __future__ import annotations

import re
from dataclasses import replace

from pydantic import ValidationError

from cephra.diagnosis.sizing.basis import Basis
from cephra.diagnosis.sizing.types import Conversion
from cephra.english import counted
from cephra.errors import CephraError
from cephra.ra.schema import Pool
from cephra.ra.sections.planning import Sizing


def parse(text: str) -> Pool:
    """`3`, `3x`, `3 replicas`, `4+2` or `ec4+2`."""
    written = re.sub(r"[\s:_-]", "", text.lower())
    try:
        if found := re.fullmatch(r"(?:ec|erasure)?(\d{1,3})\+(\d{1,3})", written):
            return Pool.model_validate({"erasure": {"k": int(found[1]), "m": int(found[2])}})
        if found := re.fullmatch(r"(?:replicas?)?(\d{1,3})(?:x|replicas?)?", written):
            return Pool(size=int(found[1]))
    except ValidationError:
        raise CephraError(
            "--protection: takes 1 to 10 replicas, or 2 to 32 chunks of data with 1 to 8 of parity"
        ) from None
    raise CephraError(f"--protection: {text!r} should be replicas, like 3, or erasure coding, like 4+2")


def work(pool: Pool) -> dict[str, float]:
    """For a small I/O, the operations of OSDs; for a large one, how often its bytes reach or leave an OSD's host.

    A small write to chunks reads the stripe before it writes it, as Ceph does without `ec_optimizations`.
    """
    if not pool.erasure:
        return {"read_iops": 1, "write_iops": pool.size, "read_bandwidth": 1, "write_bandwidth": pool.size}
    k, width = pool.erasure.k, pool.width
    return {
        "read_iops": 1 + k,
        "write_iops": 1 + k + width,
        "read_bandwidth": 1 + (k - 1) / k,
        "write_bandwidth": 1 + (width - 1) / k,
    }


def converted(basis: Basis, pool: Pool) -> tuple[Basis, Conversion]:
    before, after = work(basis.pool), work(pool)
    factors = {key: before[key] / after[key] for key in basis.speeds}
    speeds = {key: replace(speed, factor=factors[key]) for key, speed in basis.speeds.items()}
    warnings = [*basis.warnings]
    if before != after:
        warnings.append(
            f"The speeds with {pool.protection_text()} are converted, not measured. An experiment would settle them."
        )
    return replace(basis, target=pool, speeds=speeds, warnings=warnings), {
        "from": basis.pool.protection_text(),
        "to": pool.protection_text(),
        "factors": {**factors, "capacity": basis.pool.overhead / pool.overhead},
        "work": {key: [before[key], after[key]] for key in basis.speeds},
    }


def surviving(text: str, pool: Pool, rules: Sizing) -> Sizing:
    """The rules under which so many hosts may fail at once, with no data lost and the speeds still met."""
    if not (found := re.fullmatch(r"(\d{1,2})?[\s-]*(?:hosts?|nodes?)?", text.strip().lower())) or not found[0]:
        raise CephraError(f"--survive: {text!r} should be a number of hosts, like host or 2-hosts")
    hosts, most = int(found[1] or 1), pool.erasure.m if pool.erasure else pool.size - 1
    if hosts > most:
        raise CephraError(
            f"--survive: with {pool.protection_text()}, the loss of {counted(hosts, 'host')} loses data. "
            "See --protection."
        )
    return rules.model_copy(
        update={"spare_nodes": max(hosts, rules.spare_nodes), "heal_nodes": max(hosts, rules.heal_nodes)}
    )


def pause(pool: Pool, rules: Sizing) -> list[str]:
    """A warning, if Ceph's default min_size stops I/O with the spare nodes down."""
    least = pool.erasure.k + min(1, pool.erasure.m - 1) if pool.erasure else pool.size - pool.size // 2
    if pool.width - rules.spare_nodes >= least:
        return []
    return [f"With {counted(rules.spare_nodes, 'host')} down, some I/O waits for recovery, as min_size is {least}."]
