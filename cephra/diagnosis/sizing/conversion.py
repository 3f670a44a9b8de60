"""Sizing for another protection than the one measured, and for a failure to survive."""

from __future__ import annotations

import re
from dataclasses import replace

from pydantic import ValidationError

from cephra.diagnosis.protection import Protection, find_protection
from cephra.diagnosis.sizing.basis import Basis
from cephra.diagnosis.sizing.types import Conversion
from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.pool import Pool
from cephra.ra import declared
from cephra.ra.sections.planning import Sizing

SMALL_IO = 4 * 1024
LARGE_IO = 4 * 1024 * 1024
"""The sizes at which the work of the demands for IOPS, and of those for bandwidth, is counted."""


def parse_protection(text: str) -> Pool:
    """Read the value of --protection: `3`, `3x`, `3 replicas`, `4+2` or `ec4+2`."""
    written = re.sub(r"[\s:_-]", "", text.lower())
    erasure = re.fullmatch(r"(?:ec|erasure)?(\d{1,3})\+(\d{1,3})", written)
    replicas = re.fullmatch(r"(?:replicas?)?(\d{1,3})(?:x|replicas?)?", written)
    try:
        if erasure:
            return declared.validate(Pool, {"erasure": {"k": int(erasure[1]), "m": int(erasure[2])}})
        if replicas:
            return declared.validate(Pool, {"size": int(replicas[1])})
    except ValidationError:
        raise CephraError(
            "--protection: takes 1 to 10 replicas, or 2 to 32 chunks of data with 1 to 8 of parity"
        ) from None
    raise CephraError(f"--protection: {text!r} should be replicas, like 3, or erasure coding, like 4+2")


def count_work(protection: Protection) -> dict[str, float]:
    """Count the work behind each demand for speed.

    Small I/O is bound by the OSDs' operations. Large I/O is bound by how often each byte crosses a link.
    """
    return {
        "read_iops": protection.cost_read(SMALL_IO).osd_operations,
        "write_iops": protection.cost_write(SMALL_IO, is_overwrite=True).osd_operations,
        "read_bandwidth": 1 + protection.cost_read(LARGE_IO).bytes_between_osds / LARGE_IO,
        "write_bandwidth": 1 + protection.cost_write(LARGE_IO, is_overwrite=False).bytes_between_osds / LARGE_IO,
    }


def convert(basis: Basis, target: Pool) -> tuple[Basis, Conversion]:
    """Scale the measured speeds to what the same nodes would do with the protection of `target`."""
    before = count_work(find_protection(basis.pool, basis.release))
    after = count_work(find_protection(target, basis.release))
    factors = {demand: before[demand] / after[demand] for demand in basis.speeds}
    speeds = {demand: replace(speed, factor=factors[demand]) for demand, speed in basis.speeds.items()}
    warnings = list(basis.warnings)
    if before != after:
        warnings.append(
            f"The speeds with {target.protection_text()} are converted, not measured. An experiment would settle them."
        )
    conversion: Conversion = {
        "from": basis.pool.protection_text(),
        "to": target.protection_text(),
        "factors": {**factors, "capacity": basis.pool.overhead / target.overhead},
        "work": {demand: [before[demand], after[demand]] for demand in basis.speeds},
    }
    return replace(basis, target=target, speeds=speeds, warnings=warnings), conversion


def add_spare_nodes(survive: str, pool: Pool, rules: Sizing) -> Sizing:
    """Raise the rules so that the hosts of --survive may fail at once, with no data lost and the speeds still met."""
    written = re.fullmatch(r"(\d{1,2})?[\s-]*(?:hosts?|nodes?)?", survive.strip().lower())
    if not written or not written[0]:
        raise CephraError(f"--survive: {survive!r} should be a number of hosts, like host or 2-hosts")
    hosts = int(written[1] or 1)
    tolerated = pool.erasure.m if pool.erasure else pool.size - 1
    if hosts > tolerated:
        raise CephraError(
            f"--survive: with {pool.protection_text()}, the loss of {counted(hosts, 'host')} loses data. "
            "See --protection."
        )
    return rules.model_copy(
        update={"spare_nodes": max(hosts, rules.spare_nodes), "heal_nodes": max(hosts, rules.heal_nodes)}
    )


def warn_of_pause(pool: Pool, rules: Sizing) -> list[str]:
    """Give a warning if Ceph's default min_size stops I/O while the spare nodes are down."""
    if pool.erasure:
        min_size = pool.erasure.k + min(1, pool.erasure.m - 1)
    else:
        min_size = pool.size - pool.size // 2
    if pool.width - rules.spare_nodes >= min_size:
        return []
    return [f"With {counted(rules.spare_nodes, 'host')} down, some I/O waits for recovery, as min_size is {min_size}."]
