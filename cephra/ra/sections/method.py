"""The schema of a test plan: baselines, Ceph workloads, and what a paper measured."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.model.limits import MOST_NAMED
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
    Percent,
    QueueDepth,
    Ramp,
    Runtime,
    Section,
    Several,
    Size,
    Time,
    Value,
    WholePercent,
)
from cephra.ra.sections.workload import Workload


class DriveSweep(Section):
    mode: Annotated[Literal["read", "write", "randread", "randwrite"], AnyCase]
    """fio's mode."""
    block_size: OneOrSweep[Annotated[Size, Field(multiple_of=512)]]
    """The size of each I/O. A list is swept."""
    jobs: OneOrSweep[JobCount] = 1
    """fio jobs on each drive. A list is swept."""
    queue_depth: OneOrSweep[QueueDepth]
    """The queue depth of each job. A list is swept."""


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
    tests: Annotated[dict[Name, DriveSweep], Field(max_length=MOST_NAMED)] = {}
    """The tests, by name. Each runs on every blank drive."""


class NetworkBaseline(Section):
    enabled: bool = True
    """Measures each path between the hosts with iperf3."""
    runtime: Runtime
    """How long each path is measured, in each direction."""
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
"""By feature of an RBD image, the other feature that it depends on."""


class Images(Section):
    count: ClientCount | None = None
    """How many images there are. By default, as many as the largest RBD point has clients, with those beside it."""
    size: Annotated[Size, Field(ge=2**22)]
    """The size of each image. Each is written completely before the first point."""
    object_size: Annotated[Size, Field(ge=2**12, le=2**25)] | None = None
    """The size of the objects that an image is made of: a power of two. By default Ceph's, 4 MiB."""
    features: Several[Annotated[Feature, AnyCase]] | None = None
    """The images' features. By default Ceph's, or only `layering` if several jobs write to one image."""

    @model_validator(mode="after")
    def _check_across_keys(self) -> Images:
        if self.object_size and self.object_size.bit_count() > 1:
            raise ValueError("`object_size` should be a power of two")
        features = self.features or []
        for feature in features:
            needed = NEEDED.get(feature)
            if needed and needed not in features:
                raise ValueError(f"the feature {feature} needs {needed}")
        return self


class Objects(Section):
    size: Annotated[Size, Field(ge=2**22)]
    """What is written for reads of objects, or as files on CephFS or NFS: over all clients, before replication."""


class Files(Section):
    count: FileCount = 1_000_000
    """How many empty files are made for each `stat` and `delete` on CephFS or NFS, over all clients."""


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
    against: Annotated[Value, Field(min_length=1)] | None = None
    """The baseline to [hold the run to](../how-to/nightly.md#measure-until-it-is-decided), named as for
    `cephra check --against`. Only undecided points are repeated, and the run ends with the verdict."""
    min_effect: Percent = 3
    """With `against`, the limit for a loss in percent, like `--min-effect` of `cephra check`."""
    drop_caches: bool
    """Drops the hosts' page caches and the OSDs' own caches before each iteration."""
    images: Images
    """The RBD images that the `rbd` and `krbd` workloads use."""
    objects: Objects
    """The data of the `rados`, `s3`, `cephfs` and `nfs` workloads."""
    files: Files = Files()
    """The files of the metadata tests of CephFS and NFS."""
    compressible: Annotated[WholePercent, Field(le=99)] | None = None
    """How much compression can save of what images and files are filled with, in percent. By default, nothing."""
    workloads: Annotated[dict[Name, Workload], Field(max_length=MOST_NAMED)] = {}
    """The workloads by name, in the order in which they run. A site's own replace the RA's whole."""
    only: Annotated[Several[Name], Field(min_length=1)] | None = None
    """Runs these workloads and no others. The cluster and its test data stay those of the whole plan."""

    def runs(self, workload: str) -> bool:
        """Tell whether a workload is measured, or left out by `only`."""
        return self.only is None or workload in self.only
