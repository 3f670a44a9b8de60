"""How much of a load's reads the OSDs' caches can serve at most. docs/how-to/acceptance.md gives the model.

BlueStore reads its drive directly, so a host's other memory caches no data. A write is acknowledged only once it is
on the drives, so no cache serves it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra import drivers
from cephra.drivers.on_fio import SKEW
from cephra.drivers.options import MIX
from cephra.model.data import Data
from cephra.model.point import Point
from cephra.model.pool import Pool
from cephra.units import parse_size

Options = Mapping[str, str]
"""Options of Ceph by their name. One that is missing has its default."""

NOTABLE_SHARE = 0.25
"""From this share of the reads on, the plan and the report warn that caches flatter a figure."""
TARGET = "osd_memory_target"
DEFAULT_SIZES = {
    TARGET: 4 * 2**30,
    "osd_memory_base": 768 * 2**20,
    "osd_memory_cache_min": 128 * 2**20,
    "bluestore_cache_size": 0,
    "bluestore_cache_size_hdd": 2**30,
    "bluestore_cache_size_ssd": 3 * 2**30,
}
DEFAULT_FRAGMENTATION = 0.15
METADATA_RATIOS = {
    "bluestore_cache_meta_ratio": 0.45,
    "bluestore_cache_kv_ratio": 0.45,
    "bluestore_cache_kv_onode_ratio": 0.04,
}
AUTOTUNED_SHARE = 0.7
"""The share of a host's memory that cephadm gives to its OSDs, unless their target is set."""
SIZE_KEYS = {"images": "benchmark.images.size", "objects": "benchmark.objects.size"}
"""By what a tool works on, the setting that makes its data larger."""


def size_data_cache(options: Options) -> int:
    """Give the most bytes of data that an OSD with these options can cache.

    With autotuning, data gets all that metadata does not ask for, and a small data set has little metadata.
    """
    caches_reads = _read_switch(options, "bluestore_default_buffered_read", default=True)
    caches_writes = _read_switch(options, "bluestore_default_buffered_write", default=False)
    if not caches_reads and not caches_writes:
        return 0
    if _read_switch(options, "bluestore_cache_autotune", default=True):
        fragmentation = _read_ratio(options, "osd_memory_expected_fragmentation", DEFAULT_FRAGMENTATION)
        usable = int((1 - fragmentation) * _read_size(options, TARGET))
        return max(usable - _read_size(options, "osd_memory_base"), _read_size(options, "osd_memory_cache_min"))
    by_class = max(_read_size(options, "bluestore_cache_size_hdd"), _read_size(options, "bluestore_cache_size_ssd"))
    size = _read_size(options, "bluestore_cache_size") or by_class
    for_metadata = sum(_read_ratio(options, name, default) for name, default in METADATA_RATIOS.items())
    return round(size * max(1 - for_metadata, 0))


def select_options(config: Mapping[str, Options], kind: str) -> dict[str, str]:
    """Select the options for `osd` or `client` from those by section. A narrower section wins over a wider one."""
    options = dict(config.get("global", {}))
    for who in sorted(config):
        if who.partition("/")[0].partition(".")[0] == kind:
            options.update(config[who])
    return options


def assume_target(options: Options, memory_per_osd: int | None) -> Options:
    """Add the memory target that cephadm would choose, unless one is set or cephadm is told not to."""
    if TARGET in options or not memory_per_osd or not _read_switch(options, f"{TARGET}_autotune", default=True):
        return options
    target = max(int(AUTOTUNED_SHARE * memory_per_osd), DEFAULT_SIZES[TARGET])
    return {**options, TARGET: str(target)}


def reads_data(point: Point) -> bool:
    """Tell whether a load reads data that cephra has written. Listing, and asking for attributes, read none."""
    driver = drivers.DRIVERS.get(point.tool)
    if driver is None or driver.works_on is None:
        return False
    if point.read_percent or "get" in (MIX.read(point.options) or {}):
        return True
    return point.mode in driver.reading_modes and driver.moves_whole_blocks(point)


def is_skewed(point: Point) -> bool:
    """Tell whether a load prefers some of its data, so that a small cache can serve most of it."""
    return SKEW.name in point.options


def name_size_key(point: Point) -> str:
    """Name the setting that makes the data of a load larger."""
    driver = drivers.DRIVERS.get(point.tool)
    return SIZE_KEYS[driver.works_on if driver and driver.works_on else "objects"]


def size_read_data(point: Point, planned: Sequence[Point], data: Data) -> int:
    """Give the bytes that a load reads from, before replication. `planned` has all loads of the plan."""
    driver = drivers.get_driver(point.tool)
    if driver.works_on == "images":
        return point.clients * data.image_size
    if driver.divides_data_once:
        most_clients = max(load.clients for load in (point, *planned) if load.tool == point.tool and load.block_size)
        return data.objects_size * point.clients // most_clients
    return data.objects_size


def count_read_copies(point: Point, pool: Pool | None, client_options: Options) -> int:
    """Count the copies of its data that a load reads. Only the primary serves reads, unless librbd spreads them."""
    is_balanced = client_options.get("rbd_read_from_replica_policy") == "balance"
    if pool and not pool.erasure and is_balanced and drivers.get_driver(point.tool).uses_librbd:
        return pool.size
    return 1


def estimate_cached_share(cache: int, read_from: int) -> float:
    """Give the greatest share of reads that `cache` bytes can serve, if they spread evenly over `read_from` bytes."""
    return min(cache / max(read_from, 1), 1)


def _read_size(options: Options, name: str) -> int:
    try:
        return parse_size(options.get(name, DEFAULT_SIZES[name]))
    except ValueError:  # Ceph would have refused it
        return DEFAULT_SIZES[name]


def _read_ratio(options: Options, name: str, default: float) -> float:
    try:
        ratio = float(options.get(name, default))
    except ValueError:
        return default
    return ratio if 0 <= ratio <= 1 else default


def _read_switch(options: Options, name: str, default: bool) -> bool:
    if name not in options:
        return default
    return options[name].lower() not in ("false", "0", "no", "off")
