"""The schema of a workload."""

from __future__ import annotations

import functools
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from cephra.drivers import DRIVERS
from cephra.model.failure import Failure
from cephra.model.point import Options
from cephra.model.until_steady import UntilSteady
from cephra.ra import reading
from cephra.ra.declared import Declared
from cephra.ra.sections.fields import (
    AnyCase,
    Bytes,
    ClientCount,
    Count,
    KernelOption,
    Name,
    OptionName,
    Percent,
    QueueDepth,
    Ramp,
    Runtime,
    Section,
    Several,
    Size,
    Skew,
    Sweep,
    Value,
    WholePercent,
    lowered,
    one_of,
)
from cephra.ra.sections.studies import LatencyLimit
from cephra.tools import fio_options
from cephra.workspace import TREE

BlockMode = Literal["read", "write", "randread", "randwrite", "randrw", "rw"]
MIXES = ("randrw", "rw")
SECTOR, LARGEST_BLOCK = 512, 2**27


@functools.cache
def profiles() -> dict[str, dict[str, Any]]:
    return dict(reading.read(TREE / "pillar/profiles.sls"))


def _whole(shares: dict[Any, int]) -> dict[Any, int]:
    if sum(shares.values()) != 100:
        raise ValueError(f"should add up to 100, not {sum(shares.values())}")
    return shares


def _for_fio(options: dict[str, str]) -> dict[str, str]:
    options = {name.lower().replace("-", "_"): value for name, value in options.items()}
    fio_options.arguments(options)
    return options


Operation = Annotated[Literal["put", "get", "head", "list", "delete"], AnyCase]


class Workload(Section):
    """A sweep: every combination of its lists is a point."""

    tool: Annotated[str, AnyCase, one_of(DRIVERS)] = Field(json_schema_extra={"enum": list(DRIVERS)})
    """fio on librbd, rados bench, fio on the kernel's RBD, cephra's own load on S3, or CephFS."""
    profile: Annotated[str, AnyCase, one_of(profiles())] | None = Field(
        None, json_schema_extra={"enum": [*profiles(), None]}
    )
    """A named [pattern](../how-to/patterns.md#profiles), which fills in the keys that the workload leaves out."""
    mode: Annotated[Name, AnyCase]
    """What it does, such as `randread` or `put`. [Each tool has its own](workloads.md)."""
    read_percent: Percent | None = None
    """The reads' share of the I/Os, a whole number. For `randrw` and `rw` only, which need it."""
    block_size: Sweep[Annotated[Size, Field(le=5 * 2**40)]] | None = None
    """Of each I/O or object. A list is swept. But for S3, it is a multiple of 512 bytes, up to 128 MiB."""
    sizes: Annotated[dict[Size, WholePercent], Field(max_length=32), AfterValidator(_whole)] | None = None
    """In place of `block_size`: each size's share of the I/Os or objects, as in `{4KiB: 70, 64KiB: 30}`."""
    clients: Sweep[ClientCount]
    """Over all load hosts. Each has an image, a file or a process of its own. A list is swept."""
    queue_depth: Sweep[QueueDepth]
    """Of each job. A list is swept."""
    jobs_per_image: Annotated[Count, Field(le=256)] = 1
    """How many fio jobs share each client's image or file."""
    pool: Name | None = None
    """One of `pools`. By default, the first. CephFS gets a twin of it, `<name>-fs`."""
    ramp: Ramp | None = None
    """By default, `benchmark.ramp`. rados bench has none, nor has a mode that meets everything once."""
    runtime: Runtime | None = None
    """By default, `benchmark.runtime`."""
    read_ahead: Annotated[Bytes, Field(multiple_of=1024)] | None = None
    """Of the OSDs' drives, while this workload runs."""
    rate_iops: Count | None = None
    """Holds each job to this rate. Latency then counts from when an I/O was due, so that a stall shows."""
    skew: Skew | None = None
    """How unevenly random offsets are spread, as fio writes it: `zipf:1.2`, `pareto:0.8`, `zoned:80/20:20/80`."""
    flush_every: Count | None = None
    """A flush after so many writes. Its latency is reported apart."""
    compressible: Annotated[WholePercent, Field(le=99)] | None = None
    """In percent: how much compression can save of what it writes. By default, `benchmark.compressible`."""
    image: Annotated[Literal["thin", "snapshot", "clone"], AnyCase] | None = None
    """Each point gets a new empty image, a new snapshot of the filled one, or a new clone of that."""
    fio: Annotated[dict[OptionName, Value], AfterValidator(_for_fio)] | None = None
    """[Further options](../how-to/patterns.md#further-options-for-fio) for fio."""
    filesystem: Annotated[Literal["xfs", "ext4"], AnyCase] | None = None
    """For `krbd`: the load goes to a file in this file system. By default, it goes to the device."""
    map_options: Several[KernelOption] | None = None
    """For `krbd`: those of `rbd map`, such as `queue_depth=256`."""
    mix: Annotated[dict[Operation, WholePercent], AfterValidator(_whole)] | None = None
    """For `s3` with `mode: mix`: each operation's share, as in `{get: 80, put: 20}`."""
    range: Size | None = None
    """For `s3`: a GET reads only so much, from a random place in the object."""
    part_size: Size | None = None
    """For `s3`: larger objects are uploaded in parts of this size, one after another."""
    buckets: Annotated[Count, Field(le=100_000)] | None = None
    """For `s3`: over how many buckets each client spreads its objects.
    By default one, or on an `s3_endpoint` one for each million objects."""
    directory: Annotated[Literal["private", "shared"], AnyCase] | None = None
    """For `cephfs`: whether each client has a directory of its own, which is the default, or all use one."""
    beside: Annotated[Several[Name], Field(max_length=8)] | None = None
    """Other workloads, each at its last point, that run during each of this one's and are reported apart."""
    until_steady: Annotated[UntilSteady, Declared] | None = None
    """In place of `benchmark.until_steady`."""
    latency_limit: LatencyLimit | None = None
    """Searches for the rate at this limit, at the greatest `queue_depth`, in place of sweeping."""
    failure: Annotated[Failure, Declared] | None = None
    """Makes each point a failure test. `runtime` is then the time before the failure. Not for `rados`."""

    @property
    def block_sizes(self) -> list[int]:
        """Of a mix of sizes the mean, and 0 where no data moves."""
        return self.block_size or [sum(size * share for size, share in (self.sizes or {}).items()) // 100]

    @property
    def options(self) -> Options:
        given = self.model_dump(mode="json", include=set(Options.__annotations__), exclude_defaults=True)
        return Options(**given)  # type: ignore[typeddict-item, no-any-return]

    @model_validator(mode="before")
    @classmethod
    def _with_profile(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (profile := profiles().get(str(lowered(given.get("profile"))))):
            return given
        replaced = {"block_size": ["sizes"], "sizes": ["block_size"], "mode": ["read_percent"]}
        gone = [key for own, keys in replaced.items() if given.get(own) not in (None, profile.get(own)) for key in keys]
        return {**{key: value for key, value in profile.items() if key not in gone}, **given}

    @model_validator(mode="after")
    def _consistent(self) -> Workload:
        tool = DRIVERS[self.tool]
        if self.mode not in tool.modes:
            raise ValueError(f"{tool.title} has no mode {self.mode}; use {', '.join(tool.modes)}")
        if foreign := [key for key in self.options if key not in tool.options]:
            raise ValueError(f"{tool.title} takes no `{foreign[0]}`")
        if self.ramp and not tool.has_ramp:
            raise ValueError(f"{tool.title} has no ramp; remove `ramp`")
        if self.ramp and self.mode in tool.single_passes:
            raise ValueError(f"{self.mode} meets everything once, and so has no ramp; remove `ramp`")
        if self.rate_iops and not tool.has_rate:
            raise ValueError(f"{tool.title} cannot hold a rate; remove `rate_iops`")
        if (self.mode in MIXES) != (self.read_percent is not None):
            raise ValueError("`read_percent` goes with mode randrw or rw, and with no other")
        if self.read_percent is not None and self.read_percent != int(self.read_percent):
            raise ValueError("`read_percent` should be a whole number")
        return self

    @model_validator(mode="after")
    def _has_sizes(self) -> Workload:
        tool = DRIVERS[self.tool]
        if self.mode not in tool.without_data and bool(self.block_size) == bool(self.sizes):
            raise ValueError("needs either `block_size` or `sizes`")
        for size in () if tool.takes_any_size else self.block_size or self.sizes or ():
            if size % SECTOR or size > LARGEST_BLOCK:
                raise ValueError(f"a block should be a multiple of {SECTOR} bytes up to 128MiB, not {size:,} bytes")
        return self

    @model_validator(mode="after")
    def _one_method(self) -> Workload:
        if len(given := [key for key in ("until_steady", "latency_limit", "failure") if getattr(self, key)]) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` do not go together; make a workload for each")
        if self.latency_limit and self.rate_iops:
            raise ValueError("`latency_limit` searches for the rate; remove `rate_iops`")
        tool = DRIVERS[self.tool]
        others = " or ".join(name for name, other in DRIVERS.items() if other.has_percentiles)
        if self.latency_limit and set(self.latency_limit.limits) != {"lat_mean_s"} and not tool.has_percentiles:
            raise ValueError(f"{tool.title} gives no percentiles; limit the `mean`, or use tool {others}")
        if self.failure and not tool.has_percentiles:
            raise ValueError(f"{tool.title} gives no tail latency; use tool {others} for a `failure`")
        if self.failure and (self.beside or self.mode in tool.single_passes):
            raise ValueError("a `failure` needs one load that does not run out, with nothing `beside` it")
        return self
