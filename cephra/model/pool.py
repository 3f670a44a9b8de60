"""A pool of Ceph, in the settings, in a plan and in a stored run. In a plan, every pool has its `pg_num`."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.english import counted
from cephra.model.setting import (
    Choice,
    Count,
    Flag,
    Name,
    Nested,
    key,
)


@dataclass(frozen=True)
class Erasure:
    """The chunks into which an erasure-coded pool cuts each object."""

    k: int = key(Count(least=2, most=32), "Chunks of data.")
    m: int = key(Count(most=8), "Chunks of parity.")


@dataclass(frozen=True)
class Pool:
    """One pool: how it protects its data, and where that lies."""

    size: int = key(
        Count(most=10),
        "Copies. With `erasure`, those of the small pool that holds the RBD images' metadata.",
        default=3,
    )
    erasure: Erasure | None = key(
        Nested(Erasure),
        "Makes it erasure-coded, and adds a replicated `<name>-images` for RBD's metadata.",
        default=None,
    )
    pg_num: int | None = key(Count(), "The number of placement groups. By default, about 100 an OSD.", default=None)
    ec_optimizations: bool = key(
        Flag(),
        "With `erasure`, from Ceph 20 on: its faster erasure coding, with a stripe unit of 16 KiB.",
        default=False,
    )
    compression: str | None = key(
        Choice(("lz4", "snappy", "zlib", "zstd")),
        "Has the OSDs compress its data. That saves nothing unless the data is `compressible`.",
        default=None,
    )
    device_class: str | None = key(Name(), "Keeps its data on the OSDs of this class.", default=None)
    crush_rule: str | None = key(
        Name(),
        "A replicated rule that the cluster has. With `erasure`, its root, class and failure domain count.",
        default=None,
    )

    def __post_init__(self) -> None:
        if self.ec_optimizations and not self.erasure:
            raise ValueError("`ec_optimizations` goes with `erasure`")
        if self.device_class and self.crush_rule:
            raise ValueError("give `device_class` or `crush_rule`, not both")

    @property
    def width(self) -> int:
        """How many OSDs hold a part of each placement group."""
        return self.erasure.k + self.erasure.m if self.erasure else self.size

    @property
    def overhead(self) -> float:
        """Raw bytes for each byte stored."""
        return self.width / self.erasure.k if self.erasure else self.size

    def protection_text(self) -> str:
        """Describe how the pool protects its data: `3 replicas` or `erasure-coded 4+2`."""
        if self.erasure:
            return f"erasure-coded {self.erasure.k}+{self.erasure.m}"
        return counted(self.size, "replica")
