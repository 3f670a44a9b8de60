"""S3 through `cephra-load`: each client is a process, with a connection for each I/O in flight."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cephra import files
from cephra.drivers import bucket_layout, on_generator, s3_checks
from cephra.drivers.base import GENERATOR, Program
from cephra.drivers.bucket_layout import BucketLayout
from cephra.drivers.data import SMALLEST_OBJECT, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script, Targets
from cephra.drivers.driver import Driver, InCounters, Options, Units, Verdict
from cephra.drivers.needs import Needs
from cephra.drivers.options import COMPRESSIBLE, MIX, OBJECT_OPERATIONS, SIZES, get_size_shares
from cephra.drivers.s3_buckets import s3_empty_buckets, s3_make_buckets, s3_remove_buckets
from cephra.drivers.task import Request, Requests, Task
from cephra.english import counted, some_of
from cephra.model.point import Point
from cephra.model.setting import Checked, Count, ListOf, Name, Nested, RawText, Secret, Setting, Size, key
from cephra.services import rgw
from cephra.services.service import Counts, count_between, describe_restarts
from cephra.services.site import Secrets, Site
from cephra.tools.certificates import clean_certificate
from cephra.tools.generator import output as generator_output
from cephra.tools.generator.job import Job, Target
from cephra.tools.generator.s3_client import CHUNK, Access
from cephra.tools.generator.s3_load import ACCESS, Objects
from cephra.tools.results import Client

GENERATOR_TARGET = "s3"
READS = ("get", "head", "list")
FILL_DEPTH = 16
FILL_CONNECTIONS = 512
"""Half of what one gateway takes by default. Objects are written with no more, unless the point itself has more."""
FILL_RETRIES = 8
MOST_REQUESTS_PER_S = 10_000
"""More than one client can send, as a request takes it over 100 µs of its one core."""
# S3's own limits.
SMALLEST_PART = 5 * 2**20
MOST_PARTS = 10_000
LARGEST_PUT = 5 * 2**30

RANGE = Setting("range", Size(), "For `s3`: a GET reads only so much, from a random place in the object.")
PART_SIZE = Setting(
    "part_size", Size(), "For `s3`: larger objects are uploaded in parts of this size, one after another."
)
BUCKETS = Setting(
    "buckets",
    Count(most=100_000),
    "For `s3`: over how many buckets each client spreads its objects.\n"
    "By default one, or on an `s3_endpoint` one for each million objects.",
)


def _clean_url(text: str) -> str:
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[1-9]\d{0,3}|:[1-5]\d{4}|:6[0-4]\d{3})?/?", text):
        raise ValueError("should be like https://s3.example.com:8443, without a login or a path")
    return text.rstrip("/")


def _clean_access_key(text: str) -> str:
    if not re.fullmatch(r"[\w+.:@=-]{1,200}", text.strip(), re.ASCII):
        raise ValueError("should be one word of letters and digits")
    return text.strip()


URL = Checked(RawText(any_case=True), after=_clean_url)
ACCESS_KEY = Checked(RawText(), after=_clean_access_key)
CERTIFICATE = Checked(RawText(), after=clean_certificate)


@dataclass(frozen=True)
class Endpoint:
    urls: tuple[str, ...] = key(
        ListOf(URL, least=1, most=1000),
        "The clients' connections take turns at them. Buckets are addressed by path.",
    )
    access_key: str = key(ACCESS_KEY, "Of a user who may make buckets.")
    secret_key: str = key(Secret(), "That user's secret.")
    region: str = key(Name(), "For the signatures.", default="us-east-1")
    ca_certificate: str | None = key(
        CERTIFICATE,
        "The text of the certificate that signed the endpoint's, if the load hosts do not trust that.",
        default=None,
    )


ENDPOINT = Setting("s3_endpoint", Nested(Endpoint), "An S3 service that exists. With it, cephra places no gateways.")


class S3(Driver):
    title = "cephra-load on S3"
    units = Units(
        client="one process with a connection for each I/O in flight",
        operation="one operation on an object, or one page of a listing",
    )
    modes = (*OBJECT_OPERATIONS, "mix")
    reading_modes = READS
    single_passes = ("delete",)
    blockless_modes = ("head", "list", "delete", "mix")
    options = (SIZES, COMPRESSIBLE, MIX, RANGE, PART_SIZE, BUCKETS)
    site_settings = (ENDPOINT,)
    may_need = Needs(services=(rgw.GATEWAYS,))
    works_on = "objects"
    has_ramp = True
    has_rate = True
    has_percentiles = True
    takes_any_size = True
    through_gateway = True
    generator_target = GENERATOR_TARGET
    endpoint_application = rgw.GATEWAYS.application

    def uses_endpoint(self, site: Site) -> bool:
        return not _has_own_gateways(site)

    def find_needs(self, site: Site, options: Options) -> Needs:
        return self.may_need if _has_own_gateways(site) else Needs()

    def client_access(self, site: Site, secrets: Secrets) -> dict[str, object]:
        endpoint = site.read(ENDPOINT)
        if endpoint is None:
            return {}
        access = Access(
            endpoints=list(endpoint.urls),
            access_key=endpoint.access_key,
            secret_key=endpoint.secret_key.strip(),
            region=endpoint.region,
            certificate=endpoint.ca_certificate,
            is_ours=False,
            bucket_prefix=rgw.derive_bucket_prefix(secrets),
        )
        return {ACCESS: access}

    def describe(self, site: Site) -> str | None:
        if endpoint := site.read(ENDPOINT):
            return f"S3 at {some_of(endpoint.urls)}"
        gateways = site.require(rgw.SETTINGS)
        with_tls = ", with TLS" if gateways.tls else ""
        return f"{counted(gateways.gateways_per_host, 'gateway')} a host{with_tls}"

    def name_rate(self, point: Point) -> str:
        if point.mode == "mix" and PART_SIZE.name in point.options:
            return "operations/s"  # an upload in parts counts once, and is several requests
        if point.mode in ("put", "get", "delete") and RANGE.name not in point.options:
            return "objects/s"
        return "requests/s"

    def list_method_notes(self, stored_settings: Mapping[str, object]) -> list[str]:
        if not stored_settings.get(ENDPOINT.name):
            return []
        return ["Objects that went to the site's own S3 endpoint are in that gateway's pools, not in those named here."]

    def validate(self, point: Point) -> str | None:
        mix = _get_mix(point)
        part_size = PART_SIZE.read(point.options)
        largest = max(self.block_sizes(point))
        if (point.mode == "mix") != (MIX.name in point.options):
            return "`mix` goes with mode mix, and with no other"
        if point.mode == "mix" and mix.get("delete", 0) > mix.get("put", 0):
            return "a mix deletes what it has put, so `put` must be at least as large as `delete`"
        if RANGE.name in point.options and "get" not in mix:
            return "`range` goes with get"
        if part_size and not (max(SMALLEST_PART, largest / MOST_PARTS) <= part_size <= LARGEST_PUT):
            return f"S3 takes up to {MOST_PARTS:,} parts of 5MiB to 5GiB; change `part_size`"
        if largest > LARGEST_PUT and not part_size:
            return "S3 takes an object over 5GiB only in parts; set `part_size`"
        return None

    def buffer_size(self, point: Point) -> int:
        return CHUNK

    def moves_whole_blocks(self, point: Point) -> bool:
        return super().moves_whole_blocks(point) and RANGE.name not in point.options

    def bytes_per_io(self, point: Point) -> int:
        return RANGE.read(point.options) or point.block_size

    def needs_objects(self, point: Point) -> bool:
        return _needs_stock(point)

    def adds_objects(self, point: Point) -> bool:
        return "put" in _get_mix(point)

    def task(self, request: Request) -> Task:
        return on_generator.build_task(request)

    def program(self, request: Request) -> Program:
        return GENERATOR

    def open_generator_target(self, job: Job, clients_file: Path) -> Target:
        return Objects(job, files.read_json(clients_file)[ACCESS])

    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        return generator_output.parse(output)

    def data_set(self, hosts: LoadHosts, budget: DataBudget) -> DataSet:
        return Buckets(hosts, budget)

    def list_removal_calls(self, pool: str, targets: Targets) -> list[SaltCall[object]]:
        return _list_removal_calls(targets)

    def in_counters(self, point: Point, budget: DataBudget) -> InCounters:
        return "at least" if _has_own_gateways(budget.site) else "not at all"

    def cross_check(self, point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> list[Verdict]:
        if restarts := describe_restarts(before, after):
            return [Verdict("gateways", False, restarts)]
        sent = sum(client.requests for client in clients)
        served = count_between(before, after, "requests")
        detail = f"the clients sent {sent:,} requests, and the gateways count {served:,}"
        return [Verdict("gateways", sent == served, detail)]

    def check_clients(self, point: Point, clients: Sequence[Client], budget: DataBudget) -> list[Verdict]:
        is_own = _has_own_gateways(budget.site)
        added = sum(client.counts.get("new_objects", 0) for client in clients)
        objects = _count_stock(point, budget) * point.clients + added
        return [
            *s3_checks.check_small_answers(clients, is_own),
            *s3_checks.explain_refused_requests(clients, point.in_flight, is_own),
            *s3_checks.note_resent_requests(clients),
            s3_checks.check_bucket_index(objects, _lay_out_buckets(point, budget), is_own),
        ]

    def early_end(self, point: Point, short: Sequence[Client], budget: DataBudget) -> str | None:
        return on_generator.explain_early_end(self, point, short)


class Contents(NamedTuple):
    """What a point needs to find in the buckets. Points that only read share them if this is the same."""

    pool: str
    clients: int
    sizes: dict[int, int]
    has_stock: bool
    layout: BucketLayout
    part_size: int | None
    compressible: int | None


class Buckets(DataSet):
    """The buckets and their objects, which last only while points use them."""

    def __init__(self, hosts: LoadHosts, budget: DataBudget) -> None:
        super().__init__(hosts, budget)
        self._contents: Contents | None = None
        """What the buckets hold, unless a point has changed that."""
        self._may_exist = False
        self._needs_recheck = False

    def requests(self, point: Point) -> Requests:
        job = _build_job(point, self.budget)
        contents = _describe_contents(point, self.budget)
        if self._contents != contents:
            self.clean()
            self._may_exist = True
            self._make(point.pool, contents.layout)
            self._shard(contents.layout)
            if job.stock:
                self._write_stock(point, job)
        elif self._needs_recheck:
            self._make(point.pool, contents.layout)  # this waits for a gateway that was lost
        self._needs_recheck = False
        only_reads = all(operation in READS for operation in job.mix)
        self._contents = contents if only_reads else None
        return self.request_each_client(point, asdict(job))

    def would_be_lost(self, point: Point) -> bool:
        return self._contents is not None and self._contents != _describe_contents(point, self.budget)

    def recheck(self) -> None:
        self._needs_recheck = True

    def expect_leftovers(self, pool: str) -> None:
        self._may_exist = True

    def clean(self) -> None:
        self._contents = None
        if self._may_exist:
            for removal in _list_removal_calls(self.hosts.targets):
                self.hosts.do(removal)
        self._may_exist = False

    def _make(self, pool: str, layout: BucketLayout) -> None:
        host = self.load_hosts[0]
        about = (
            f"By hand: make {layout.buckets} empty buckets, "
            "named by `bucket_prefix` of clients.json and a number from 0."
        )
        if layout.shards > bucket_layout.DEFAULT_SHARDS:
            about += f" Give each {layout.shards} index shards with `radosgw-admin bucket reshard`."
        script = Script("make buckets", about, {host: []})
        self.hosts.do(SaltCall("making buckets", s3_make_buckets(pool, layout.buckets), [host], script))

    def _shard(self, layout: BucketLayout) -> None:
        """Give the empty buckets more index shards than RGW's default, if the point needs them."""
        if layout.shards > bucket_layout.DEFAULT_SHARDS:
            targets = self.hosts.targets
            call = rgw.rgw_shard_buckets(targets.fsid, layout.buckets, layout.shards)
            self.hosts.do(SaltCall("sharding buckets", call, [targets.admin]))

    def _write_stock(self, point: Point, job: Job) -> None:
        # The gateways are known to take the point's own number of connections.
        depth = min(max(point.queue_depth, FILL_CONNECTIONS // point.clients), FILL_DEPTH, job.stock)
        filling = replace(job, mix={"put": 1}, depth=depth, stock=0, most_new=job.stock, retries=FILL_RETRIES)
        writes = self.request_each_client(point, on_generator.describe_untimed(filling))
        fault = partial(on_generator.find_shortfall, job.stock)
        self.hosts.fill(Fill("writing objects to read", "write objects to read", writes, generator_output.parse, fault))


def _has_own_gateways(site: Site) -> bool:
    """Tell whether cephra places the gateways, and so knows their pools and counters."""
    return site.read(ENDPOINT) is None


def _get_mix(point: Point) -> dict[str, int]:
    return MIX.read(point.options) or {point.mode: 100}


def _needs_stock(point: Point) -> bool:
    return point.mode == "delete" or any(operation in READS for operation in _get_mix(point))


def _describe_contents(point: Point, budget: DataBudget) -> Contents:
    return Contents(
        pool=point.pool,
        clients=point.clients,
        sizes=get_size_shares(point),
        has_stock=_needs_stock(point),
        layout=_lay_out_buckets(point, budget),
        part_size=PART_SIZE.read(point.options),
        compressible=COMPRESSIBLE.read(point.options),
    )


def _count_stock(point: Point, budget: DataBudget) -> int:
    """Return how many objects each client has before the point."""
    if not _needs_stock(point):
        return 0
    return max(budget.objects_size // point.clients // max(point.block_size, SMALLEST_OBJECT), 1)


def _count_most_new(point: Point, budget: DataBudget) -> int:
    """Return how many objects each client has space to add."""
    return max(budget.most_writes(point) - _count_stock(point, budget), 1)


def _lay_out_buckets(point: Point, budget: DataBudget) -> BucketLayout:
    """Lay the buckets out for the objects that the point begins with, and all that it has time and space to add."""
    mix = _get_mix(point)
    growing_share = max(mix.get("put", 0) - mix.get("delete", 0), 0) / sum(mix.values())
    rate = MOST_REQUESTS_PER_S
    # The steps of a search differ in their rate, and must all meet the same buckets.
    if point.rate_iops and not point.rate_varies:
        rate = min(rate, point.rate_iops)
    added = min(int(growing_share * rate * point.seconds), _count_most_new(point, budget))
    objects = point.clients * (_count_stock(point, budget) + added)
    if _has_own_gateways(budget.site):
        return bucket_layout.for_own_gateways(objects, BUCKETS.read(point.options))
    return bucket_layout.for_foreign_endpoint(objects, BUCKETS.read(point.options))


def _build_job(point: Point, budget: DataBudget) -> Job:
    return replace(
        on_generator.build_job(GENERATOR_TARGET, point, _get_mix(point)),
        stock=_count_stock(point, budget),
        most_new=_count_most_new(point, budget),
        buckets=_lay_out_buckets(point, budget).buckets,
        sizes={str(size): share for size, share in get_size_shares(point).items()},
        range=RANGE.read(point.options),
        part_size=PART_SIZE.read(point.options),
        compressible=COMPRESSIBLE.read(point.options) or 0,
    )


def _list_removal_calls(targets: Targets) -> list[SaltCall[object]]:
    hosts = list(targets.load_hosts)
    return [
        SaltCall("removing objects", s3_empty_buckets(hosts), hosts, changes_data=True),
        SaltCall("removing buckets", s3_remove_buckets(), hosts[:1], names_foreign=True),
        SaltCall("freeing their space", rgw.rgw_collect_garbage(targets.fsid), [targets.admin]),
    ]
