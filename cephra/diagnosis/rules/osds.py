"""What goes wrong inside OSDs, and between them."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from cephra.diagnosis import siblings
from cephra.diagnosis.case import Case, Observed, figure
from cephra.diagnosis.rule import ONE_TIB, Rule, Sign, blog
from cephra.diagnosis.siblings import Gap
from cephra.english import some_of
from cephra.results.figures import count, latency, throughput

TIMES_SLOWER, LEAST_COST, FEWEST_OPS = 3, 0.1, 2
UNEVEN, SATURATED = 1.25, 0.85
MISSES_AN_OP, COMPACTED_PER_BYTE = 0.3, 2
ON_ONE_OSD = (
    "slow_drive",
    "osd_short_of_cpu",
    "debug_logging",
    "mclock_capacity",
    "mclock_limit",
    "other_io",
    "drive_overheated",
)
ON_ITS_HOST = ("slow_link", "lossy_link", "busy_neighbour", "short_of_memory")
ROCKSDB = blog("2022/rocksdb-tuning-deep-dive")

SLOW = Rule(
    "slow_osd",
    "An OSD is slower than its siblings",
    "Read its slowest operations with `ceph tell osd.N dump_historic_ops`, and compare its options with another's.",
    blog("2023/reef-freeze-rbd-performance"),
    test="`salt-run state.orchestrate orch.osds` tells whether its drive is slow too.",
    always_yields_to=(*ON_ONE_OSD, *ON_ITS_HOST, "too_few_pgs", "scrubbing", "recovery"),
)


@SLOW.in_point
def _takes_longer(case: Case, point: Observed) -> Iterator[Sign]:
    """A write waits for other OSDs, so only reads and replicas' writes tell of one. The busiest has a queue anyway."""
    for key, rate, what in (("read_lat_s", "reads_per_s", "read"), ("replica_lat_s", "replica_writes_per_s", "write")):
        ops = {osd: value for osd, value in figure(point.osds, rate).items() if value >= FEWEST_OPS}
        queued, received = figure(point.osds, "queue_lat_s"), figure(point.osds, "receive_lat_s")
        took = {osd: value - received.get(osd, 0) for osd, value in figure(point.osds, key).items() if osd in ops}
        served = dict(siblings.above({osd: took[osd] - queued.get(osd, 0) for osd in took}, TIMES_SLOWER + 1))
        for osd, gap in siblings.above(took, TIMES_SLOWER):
            is_busier = ops[osd] > 1.1 * statistics.fmean(ops.values())
            cost = point.share_of_waiting((gap.value - gap.usual) * ops[osd])
            if cost >= LEAST_COST and (not is_busier or osd in served or gap.ratio >= 25):
                said = f"{osd} takes {latency(gap.value)} for a {what}, and its siblings {latency(gap.usual)}"
                yield Sign(point.place(osd), said + _own_options(point, osd), gap, cost, *point.drive_of(osd))


def _own_options(point: Observed, osd: str) -> str:
    others = {pair for name, each in point.osds.items() if name != osd for pair in each.get("options", {}).items()}
    own = [
        f"{k}={v}"
        for k, v in point.osds[osd].get("options", {}).items()
        if (k, v) not in others and "capacity" not in k
    ]
    return f"; it alone has {some_of(own)}" if own else ""


UNEVEN_LOAD = Rule(
    "uneven_load",
    "One OSD has more than its share of the load, and the others wait for it",
    "Give the pool more placement groups, or even out its primaries with the balancer's mode `upmap-read`.",
    ONE_TIB,
    test="Measure again with twice the pool's `pg_num`.",
    always_yields_to=(*ON_ONE_OSD, *ON_ITS_HOST, "too_few_pgs", "slow_osd", "scrubbing"),
)


@UNEVEN_LOAD.in_point
def _queues_at_the_busiest(case: Case, point: Observed) -> Iterator[Sign]:
    """Where its host has no processor to spare, an even load would be no faster."""
    for osd, gap in siblings.above(queued := figure(point.osds, "queue_lat_s"), TIMES_SLOWER):
        mean = statistics.fmean(map(point.ops, queued))
        busy = point.processors.get(point.osds[osd]["host"], {}).get("busy", 0)
        matters = point.share_of_waiting(gap.value * point.ops(osd)) >= 3 * LEAST_COST
        if point.ops(osd) >= UNEVEN * mean > 0 and matters and busy < SATURATED and not _may_be_saturated(point, osd):
            said = f"{osd} takes {count(point.ops(osd))} operations a second, and the mean is {count(mean)}"
            said += f"; they wait {latency(gap.value)} in its queue, and {latency(gap.usual)} in its siblings'"
            yield Sign(point.place(osd), said, Gap(point.ops(osd), mean), 1 - mean / point.ops(osd))


def _may_be_saturated(point: Observed, osd: str) -> bool:
    """No minion watches its host, and another host has no processor to spare."""
    return point.osds[osd]["host"] not in point.processors and any(
        cpu["busy"] >= SATURATED for cpu in point.processors.values()
    )


ONODES = Rule(
    "onode_misses",
    "OSDs read their objects' metadata from the drive",
    "Raise `osd_memory_target`, so that the onodes of the test's data fit in BlueStore's cache.",
    ROCKSDB,
    test="Measure again with half the `images.size`.",
)


@ONODES.in_point
def _misses(case: Case, point: Observed) -> Iterator[Sign]:
    """A new object is a miss too, so only images count."""
    ops = sum(point.ops(name) + osd.get("replica_writes_per_s", 0) for name, osd in point.osds.items())
    misses = sum(figure(point.osds, "onode_misses_per_s").values())
    if point.result["tool"] in ("rbd", "krbd") and not point.is_large and misses >= MISSES_AN_OP * ops > 0:
        yield Sign((), f"{misses / ops:.0%} of the operations miss the onode cache", Gap(misses / ops, MISSES_AN_OP))


COMPACTION = Rule(
    "compaction",
    "RocksDB rewrites much more than the clients write",
    "Take an old `bluestore_rocksdb_options` out, and use a build of Ceph whose RocksDB is optimised.",
    ROCKSDB,
    test="Run an experiment with and without the RA's RocksDB options.",
)


@COMPACTION.in_point
def _rewrites(case: Case, point: Observed) -> Iterator[Sign]:
    """One compaction fills a short point."""
    compacted, written = (sum(figure(point.osds, f"{key}_bytes_per_s").values()) for key in ("compacted", "written"))
    if point.result["write"] and point.result["runtime_s"] >= 60 and compacted >= COMPACTED_PER_BYTE * written > 0:
        said = f"compaction writes {throughput(compacted)}, beside {throughput(written)} of data"
        yield Sign((), said, Gap(compacted, written))


LAGGY = Rule(
    "laggy_pgs",
    "Placement groups pause, as their read leases are not renewed in time",
    "Look for OSDs that stall, in `ceph log last`. The source got rid of it with fewer shards for each OSD.",
    ONE_TIB,
)


@LAGGY.in_point
def _lags(case: Case, point: Observed) -> Iterator[Sign]:
    held = {osd: rate for osd, rate in figure(point.osds, "laggy_per_s").items() if rate}
    if held or any("laggy" in problem for problem in point.result["problems"]):
        said = f"{count(sum(held.values()))} operations a second wait for a lease on {some_of(list(held))}"
        yield Sign((), said if held else "placement groups were laggy")


ENCRYPTION = Rule(
    "encryption",
    "Encryption on the wire takes CPU that the hosts do not have",
    "Give the hosts more cores. Where the network is trusted, `ms_cluster_mode: crc` spares the traffic between OSDs.",
    blog("2023/ceph-encryption-performance"),
    test="Run an experiment with the messenger's modes `secure` and `crc`.",
)


@ENCRYPTION.in_point
def _encrypts(case: Case, point: Observed) -> Iterator[Sign]:
    encrypted = sum(figure(point.osds, "encrypted_bytes_per_s").values())
    busy = max((cpu["busy"] for cpu in point.processors.values()), default=0)
    if point.is_large and encrypted >= point.bytes_per_s / 2 > 0 and busy >= SATURATED:
        said = f"the OSDs encrypt and decrypt {throughput(encrypted)}, with processors {busy:.0%} busy"
        yield Sign((), said, figures={"encrypted_bytes_per_s": encrypted})
