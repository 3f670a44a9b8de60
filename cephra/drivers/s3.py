"""S3 through `cephra-load`: each client is a process, with a connection for each I/O in flight."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from cephra.drivers import bucket_layout, on_generator, s3_checks
from cephra.drivers.bucket_layout import BucketLayout
from cephra.drivers.data import SMALLEST, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script
from cephra.drivers.driver import Counts, Driver, InCounters, Verdict
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import READS, Point
from cephra.tools.generator import output
from cephra.tools.generator.job import Job
from cephra.tools.generator.s3_client import CHUNK
from cephra.tools.results import Client

OPERATIONS = ("put", "get", "head", "list", "delete")
FILL_DEPTH = 16
FILL_CONNECTIONS = 512
"""Half of what one gateway takes by default. Objects are written with no more, unless the point itself has more."""
FILL_RETRIES = 8
MOST_REQUESTS_PER_S = 10_000
"""More than one client can send, as a request takes it over 100 µs of its one core."""
SMALLEST_PART, MOST_PARTS, LARGEST_PUT = 5 * 2**20, 10_000, 5 * 2**30
"""S3's own limits."""


class S3(Driver):
    title = "cephra-load on S3"
    modes = (*OPERATIONS, "mix")
    options = ("sizes", "compressible", "mix", "range", "part_size", "buckets")
    single_passes = ("delete",)
    has_ramp = has_rate = has_percentiles = takes_any_size = True
    works_on = "objects"

    def task(self, request: Request) -> Task:
        return on_generator.task(request)

    def parse(self, text: str, point: Point, was_ended: bool) -> list[Client]:
        return output.parse(text)

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return Buckets(hosts, room)

    def validate(self, point: Point) -> str | None:
        mix, part_size, largest = _mix(point), point.options.get("part_size"), max(map(int, _sizes(point)))
        if (point.mode == "mix") != ("mix" in point.options):
            return "`mix` goes with mode mix, and with no other"
        if point.mode == "mix" and "delete" in mix and mix["delete"] > mix.get("put", 0):
            return "a mix deletes what it has put, so `put` must be at least as large as `delete`"
        if "range" in point.options and "get" not in mix:
            return "`range` goes with get"
        if part_size and not (max(SMALLEST_PART, largest / MOST_PARTS) <= part_size <= LARGEST_PUT):
            return f"S3 takes up to {MOST_PARTS:,} parts of 5MiB to 5GiB; change `part_size`"
        if largest > LARGEST_PUT and not part_size:
            return "S3 takes an object over 5GiB only in parts; set `part_size`"
        return None

    def buffer_size(self, point: Point) -> int:
        return CHUNK

    def needs_objects(self, point: Point) -> bool:
        return _needs_stock(point)

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        return _removal(hosts)

    def uses_endpoint(self, room: DataBudget) -> bool:
        return not room.is_own_s3

    def in_counters(self, point: Point, room: DataBudget) -> InCounters:
        return "at least" if room.is_own_s3 else "not at all"

    def read_server_counters(self, point: Point, room: DataBudget) -> SaltCall | None:
        return SaltCall("counting", "cephra_s3.counters", {}, {}, deadline_s=60, role="rgw") if room.is_own_s3 else None

    def cross_check(self, point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> list[Verdict]:
        if restarted := on_generator.restarted(before, after):
            return [Verdict("gateways", False, restarted)]
        sent, served = sum(client.requests for client in clients), on_generator.served(before, after)
        detail = f"the clients sent {sent:,} requests, and the gateways count {served:,}"
        return [Verdict("gateways", sent == served, detail)]

    def check_clients(self, point: Point, clients: Sequence[Client], room: DataBudget) -> list[Verdict]:
        added = sum(client.counts.get("new_objects", 0) for client in clients)
        objects = _stock(point, room) * point.clients + added
        return [
            *s3_checks.held_back_answers(clients, room.is_own_s3),
            *s3_checks.refused_requests(clients, point.clients * point.queue_depth, room.is_own_s3),
            *s3_checks.resent_requests(clients),
            s3_checks.bucket_index(objects, _layout(point, room), room.is_own_s3),
        ]

    def early_end(self, point: Point, short: Sequence[Client], room: DataBudget) -> str | None:
        return on_generator.early_end(point, short, "objects")


class Buckets(DataSet):
    """They last only while points use them."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        super().__init__(hosts, room)
        self._stock: tuple[object, ...] | None = None
        self._may_exist = self._is_shaken = False

    def requests(self, point: Point) -> Requests:
        job, is_kept = _job(point, self.room), self._stock == _stock_of(point, self.room)
        if self._is_shaken and is_kept:
            self._make(point)  # which waits for a gateway that was lost
        self._is_shaken = False
        if not is_kept:
            self.clean()
            self._may_exist = True
            self._make(point)
            self._shard(point)
            if job.stock:
                depth = min(_fill_depth(point), job.stock)
                filling = replace(job, mix={"put": 1}, depth=depth, stock=0, most_new=job.stock, retries=FILL_RETRIES)
                writes = self.one_for_each_client(point, on_generator.untimed(filling))
                fault = partial(on_generator.shortfall, job.stock)
                self.hosts.fill(Fill("writing objects to read", "write objects to read", writes, output.parse, fault))
        self._stock = _stock_of(point, self.room) if set(job.mix) <= set(READS) else None
        return self.one_for_each_client(point, asdict(job))

    def would_be_lost(self, point: Point) -> bool:
        return self._stock not in (None, _stock_of(point, self.room))

    def recheck(self) -> None:
        self._is_shaken = True

    def expect_leftovers(self, pool: str) -> None:
        self._may_exist = True

    def clean(self) -> None:
        self._stock = None
        for chore in _removal(self.hosts.names) if self._may_exist else ():
            self.hosts.do(chore)
        self._may_exist = False

    def _make(self, point: Point) -> None:
        (count, shards), first = _layout(point, self.room), self.hosts.names[0]
        about = f"By hand: make {count} empty buckets, named by `bucket_prefix` of clients.json and a number from 0."
        if shards > bucket_layout.DEFAULT_SHARDS:
            about += f" Give each {shards} index shards with `radosgw-admin bucket reshard`."
        arguments = {"pool": point.pool, "count": count}
        script = Script("make buckets", about, {first: []})
        self.hosts.do(SaltCall("making buckets", "cephra_s3.make_buckets", arguments, {first: []}, script))

    def _shard(self, point: Point) -> None:
        """Give the empty buckets more index shards than RGW's default, if the point needs them."""
        count, shards = _layout(point, self.room)
        if shards > bucket_layout.DEFAULT_SHARDS:
            arguments = {"count": count, "shards": shards}
            self.hosts.do(SaltCall("sharding buckets", "cephra_rgw.shard_buckets", arguments, {}, role="admin"))


def _mix(point: Point) -> dict[str, int]:
    return point.options.get("mix") or {point.mode: 100}


def _sizes(point: Point) -> dict[str, int]:
    return point.options.get("sizes") or {str(point.block_size): 100}


def _needs_stock(point: Point) -> bool:
    return point.mode == "delete" or any(name in READS for name in _mix(point))


def _stock_of(point: Point, room: DataBudget) -> tuple[object, ...]:
    shape = [point.options.get(key) for key in ("part_size", "compressible")]
    return point.pool, point.clients, _sizes(point), _needs_stock(point), _layout(point, room), *shape


def _fill_depth(point: Point) -> int:
    """Return how many connections each client writes its objects with. The gateways are known to take the point's."""
    return min(max(point.queue_depth, FILL_CONNECTIONS // point.clients), FILL_DEPTH)


def _stock(point: Point, room: DataBudget) -> int:
    """Return how many objects each client has before the point."""
    if not _needs_stock(point):
        return 0
    return max(room.objects_size // point.clients // max(point.block_size, SMALLEST), 1)


def _most_new(point: Point, room: DataBudget) -> int:
    """Return how many objects each client has room to add."""
    return max(room.most_writes(point) - _stock(point, room), 1)


def _layout(point: Point, room: DataBudget) -> BucketLayout:
    """Lay the buckets out for the objects that the point begins with, and all that it has time and room to add."""
    mix = _mix(point)
    growing_share = max(mix.get("put", 0) - mix.get("delete", 0), 0) / sum(mix.values())
    rate = MOST_REQUESTS_PER_S
    # The steps of a search differ in their rate, and must all meet the same buckets.
    if point.rate_iops and not point.latency_limit:
        rate = min(rate, point.rate_iops)
    added = min(int(growing_share * rate * point.seconds), _most_new(point, room))
    objects = point.clients * (_stock(point, room) + added)
    if room.is_own_s3:
        return bucket_layout.for_own_gateways(objects, point.options.get("buckets"))
    return bucket_layout.for_foreign_endpoint(objects, point.options.get("buckets"))


def _job(point: Point, room: DataBudget) -> Job:
    options = point.options
    return replace(
        on_generator.job("s3", point, _mix(point)),
        stock=_stock(point, room),
        most_new=_most_new(point, room),
        buckets=_layout(point, room).buckets,
        sizes=_sizes(point),
        range=options.get("range"),
        part_size=options.get("part_size"),
        compressible=options.get("compressible", 0),
    )


def _removal(hosts: Sequence[str]) -> list[SaltCall]:
    everyone: dict[str, list[int]] = {host: [] for host in hosts}
    return [
        SaltCall("removing objects", "cephra_s3.empty_buckets", {"hosts": list(hosts)}, everyone, changes_data=True),
        SaltCall("removing buckets", "cephra_s3.remove_buckets", {}, {hosts[0]: []}, names_foreign=True),
        SaltCall("freeing their space", "cephra_s3.collect_garbage", {}, {}, role="admin"),
    ]
