"""What replicas and erasure coding cost: the work that one client I/O makes for OSDs, drives and the network.

The bottleneck, the forecast and the sizing all go by this model. It counts the data alone, in a healthy pool, for I/Os
that are aligned to their size. BlueStore's metadata, its deferred writes and its caches are left out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from cephra.model.pool import Pool

STRIPE_UNIT = 4 * 1024
"""Ceph's default for the bytes of a stripe that go to one OSD."""
OPTIMIZED_STRIPE_UNIT = 16 * 1024
"""The stripe unit that cephra gives to a pool with `ec_optimizations`."""
FIRST_WITH_PARTIAL_READS = 20
"""From this release on, an OSD reads only the chunks that hold the requested bytes (`osd_ec_partial_reads`)."""


@dataclass(frozen=True)
class Cost:
    """The work of one client I/O, added up over the cluster."""

    osd_operations: int
    """The client's request to the primary OSD, and each operation on a replica or chunk that follows from it."""
    drive_reads: int = 0
    drive_writes: int = 0
    drive_read_bytes: float = 0
    drive_write_bytes: float = 0
    bytes_between_osds: float = 0
    """What OSDs send to each other. The I/O's own bytes also pass between the client and the primary."""


@dataclass(frozen=True)
class Replicas:
    """A pool that keeps whole copies."""

    copies: int

    def cost_read(self, size: int) -> Cost:
        """Count the work of a read, which the primary serves alone."""
        return Cost(osd_operations=1, drive_reads=1, drive_read_bytes=size)

    def cost_write(self, size: int, is_overwrite: bool) -> Cost:
        """Count the work of a write, which the primary stores and sends to each replica."""
        return Cost(
            osd_operations=self.copies,
            drive_writes=self.copies,
            drive_write_bytes=size * self.copies,
            bytes_between_osds=size * (self.copies - 1),
        )


@dataclass(frozen=True)
class ErasureCode:
    """A pool that cuts each stripe of an object into `k` chunks of data, and adds `m` chunks of parity.

    The primary holds one chunk. It reads or writes that by an operation of its own, like any other chunk.
    """

    k: int
    m: int
    is_optimized: bool = False
    """Whether the pool has `ec_optimizations`, with which a small write leaves the rest of its stripe alone."""
    has_partial_reads: bool = False
    """Whether a small read leaves the rest of its stripe alone, even without `ec_optimizations`."""

    @property
    def width(self) -> int:
        """The number of OSDs in a placement group."""
        return self.k + self.m

    @property
    def stripe_unit(self) -> int:
        return OPTIMIZED_STRIPE_UNIT if self.is_optimized else STRIPE_UNIT

    def cost_read(self, size: int) -> Cost:
        """Count the work of a read, for which the primary gathers chunks of data."""
        if self.is_optimized or self.has_partial_reads:
            chunks = self._count_data_chunks(size)
            read_bytes = size
        else:
            chunks = self.k
            read_bytes = max(size, self.k * self.stripe_unit)
        return Cost(
            osd_operations=1 + chunks,
            drive_reads=chunks,
            drive_read_bytes=read_bytes,
            bytes_between_osds=read_bytes * (self.k - 1) / self.k,
        )

    def cost_write(self, size: int, is_overwrite: bool) -> Cost:
        """Count the work of a write. One that replaces a part of a stripe must first read, to compute the parity."""
        if size >= self.k * self.stripe_unit:
            return self._cost_chunks(reads=0, writes=self.width, chunk_bytes=size / self.k)
        if not self.is_optimized:
            reads = self.k if is_overwrite else 0
            return self._cost_chunks(reads, writes=self.width, chunk_bytes=self.stripe_unit)
        changed = self._count_data_chunks(size)
        # Ceph reads either the chunks that stay or, for a parity delta, the ones that change and the parity.
        reads = min(self.k - changed, changed + self.m) if is_overwrite else 0
        return self._cost_chunks(reads, writes=changed + self.m, chunk_bytes=size / changed)

    def _count_data_chunks(self, size: int) -> int:
        """Count the OSDs that hold the bytes of one I/O."""
        return min(max(math.ceil(size / self.stripe_unit), 1), self.k)

    @staticmethod
    def _cost_chunks(reads: int, writes: int, chunk_bytes: float) -> Cost:
        """Count the work of reading and then writing chunks. One of each is taken to be the primary's own."""
        remote_chunks = max(reads - 1, 0) + writes - 1
        return Cost(
            osd_operations=1 + reads + writes,
            drive_reads=reads,
            drive_writes=writes,
            drive_read_bytes=reads * chunk_bytes,
            drive_write_bytes=writes * chunk_bytes,
            bytes_between_osds=remote_chunks * chunk_bytes,
        )


Protection = Replicas | ErasureCode


def find_protection(pool: Pool, release: int | None) -> Protection:
    """Give the model of a pool on a release of Ceph. None stands for the papers' releases, which are all before 20."""
    if pool.erasure is None:
        return Replicas(pool.size)
    has_partial_reads = release is not None and release >= FIRST_WITH_PARTIAL_READS
    return ErasureCode(pool.erasure.k, pool.erasure.m, pool.ec_optimizations, has_partial_reads)
