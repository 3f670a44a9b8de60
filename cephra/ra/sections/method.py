"""The schema of a test plan: baselines, Ceph workloads, and what a paper measured."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.model.paper import PaperRow as Published  # OLD  # noqa: F401
from cephra.model.until_steady import UntilSteady
from cephra.ra.declared import Declared
from cephra.ra.sections.fields import (
    AnyCase,
    ClientCount,
    Count,
    FileCount,
    HostCount,
    JobCount,
    Name,
    OneOrSweep,
    QueueDepth,
    Ramp,
    Runtime,
    Section,
    Several,
    Size,
    Time,
    WholePercent,
)
from cephra.ra.sections.limits import MOST_NAMED
from cephra.ra.sections.workload import Workload


class DriveTest(Section):
    mode: Annotated[Literal["read", "write", "randread", "randwrite"], AnyCase]
    """fio's mode."""
    block_size: OneOrSweep[Annotated[Size, Field(multiple_of=512)]]
    """Of each I/O. A list is swept."""
    jobs: OneOrSweep[JobCount] = 1
    """fio jobs on each drive. A list is swept."""
    queue_depth: OneOrSweep[QueueDepth]
    """Of each job. A list is swept."""


class DriveBaseline(Section):
    ramp: Ramp
    """Load before each test that is not measured."""
    runtime: Runtime
    """How long each test is measured."""
    span: Annotated[Size, Field(ge=2**26)] | None = None
    """How much of each drive is filled and then tested. By default, all of it."""
    precondition: bool = False
    """Fills each drive twice, and repeats each write test until its figure is steady before measuring it."""
    alone: bool = True
    """Also tests each drive while the others of its host rest."""
    sync_write: bool = True
    """Adds a synchronous 4 KiB write at depth 1 to the `tests`, which shows a drive without power-loss protection."""
    tests: Annotated[dict[Name, DriveTest], Field(max_length=MOST_NAMED)] = {}
    """By name. Each runs on every blank drive."""


class NetworkBaseline(Section):
    enabled: bool = True
    """Measures each path between the hosts with iperf3."""
    runtime: Runtime
    """Of each path, in each direction."""
    streams: Annotated[Count, Field(le=128)]
    """Parallel TCP connections on each path."""
    partners: HostCount | None = None
    """Measures each host against only so many others, which takes the same time for any number. By default, all."""
    together: bool = True
    """Also has all hosts send and receive at once. A switch's uplink or a bond fails only then."""


class Baseline(Section):
    drives: DriveBaseline
    """fio on the bare drives, before they become OSDs."""
    network: NetworkBaseline
    """iperf3 between the hosts."""
    osds: bool = True
    """Has each OSD write to its own drive for a moment, with `ceph tell osd.N bench`."""


Feature = Literal["layering", "exclusive-lock", "object-map", "fast-diff", "deep-flatten"]
NEEDED = {"object-map": "exclusive-lock", "fast-diff": "object-map"}


class Images(Section):
    count: ClientCount | None = None
    """By default, as many as the largest RBD point has clients, with those beside it."""
    size: Annotated[Size, Field(ge=2**22)]
    """Of each image. Each is written completely before the first point."""
    object_size: Annotated[Size, Field(ge=2**12, le=2**25)] | None = None
    """Of the objects that an image is made of: a power of two. By default Ceph's, 4 MiB."""
    features: Several[Annotated[Feature, AnyCase]] | None = None
    """By default Ceph's, or only `layering` if several jobs write to one image."""

    @model_validator(mode="after")
    def _can_be_made(self) -> Images:
        if self.object_size and self.object_size.bit_count() > 1:
            raise ValueError("`object_size` should be a power of two")
        for feature in self.features or ():
            if (needed := NEEDED.get(feature)) and needed not in (self.features or ()):
                raise ValueError(f"the feature {feature} needs {needed}")
        return self


class Objects(Section):
    size: Annotated[Size, Field(ge=2**22)]
    """What is written for reads of objects, or as files on CephFS: over all clients, before replication."""


class Files(Section):
    count: FileCount = 1_000_000
    """How many empty files are made for each `stat` and `delete` on CephFS, over all clients."""


class Limits(Section):
    """Shortens any test plan: larger values are lowered to these, and each workload keeps its last points."""

    clients: ClientCount | None = None
    """The most clients of any point."""
    queue_depth: QueueDepth | None = None
    """The greatest queue depth of any point."""
    points: Count | None = None
    """How many points each workload keeps, from its end."""


class Benchmark(Section):
    limits: Limits = Limits()
    """Shortens any test plan."""
    iterations: Annotated[Count, Field(le=100)]
    """How often each point is measured."""
    ramp: Ramp
    """Load before each point that is not measured."""
    runtime: Runtime
    """How long each point is measured."""
    until_steady: Annotated[UntilSteady, Declared] | None = None
    """Ends points early. `runtime` and `iterations` are then the most. Searches and failure tests are not shortened."""
    budget: Annotated[Time, Field(ge=30)] | None = None
    """The [most time](../how-to/shorter-runs.md) for the workloads. cephra then chooses the points and iterations."""
    drop_caches: bool
    """Drops the hosts' page caches and the OSDs' own caches before each iteration."""
    images: Images
    """The RBD images that the `rbd` and `krbd` workloads use."""
    objects: Objects
    """The data of the `rados`, `s3` and `cephfs` workloads."""
    files: Files = Files()
    """The files of CephFS's metadata tests."""
    compressible: Annotated[WholePercent, Field(le=99)] | None = None
    """In percent: how much compression can save of what images and files are filled with. By default, nothing."""
    workloads: Annotated[dict[Name, Workload], Field(max_length=MOST_NAMED)] = {}
    """By name, in the order in which they run. A site's own replace the RA's whole."""
    only: Annotated[Several[Name], Field(min_length=1)] | None = None
    """Runs these workloads and no others. The cluster and its test data stay those of the whole plan."""

    def runs(self, workload: str) -> bool:
        return self.only is None or workload in self.only
