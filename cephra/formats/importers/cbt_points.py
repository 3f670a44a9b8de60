"""The points of a CBT job's benchmarks, with CBT's defaults. Every list in a benchmark or a workload is swept."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Mapping

from pydantic import TypeAdapter, ValidationError

from cephra.drivers import on_fio
from cephra.errors import CephraError
from cephra.formats.importers.cbt_sweeps import NOT_MADE, Point, Profiles, key_of, size_word
from cephra.formats.importers.imported import Imported, Keys, shown
from cephra.plan.cluster.sizing import OBJECT
from cephra.plan.points import MAX_POINTS
from cephra.ra import declared
from cephra.ra.sections.workload import MIXES
from cephra.ra.tree import Map, Tree
from cephra.units import parse_size

KNOWN = ("fio", "hsbench", "librbdfio", "radosbench", "rawfio", "rbdfio")
ONLY = "cephra measures through librbd, the kernel's RBD, CephFS, S3 and rados bench only"
Fixed = dict[str, str | int | None]
ENDPOINTS: dict[str, Fixed] = {
    "librbd": {"tool": "rbd"},
    "rbd_kernel": {"tool": "krbd", "filesystem": "xfs"},
    "cephfs_kernel": {"tool": "cephfs"},
    "cephfs_fuse": {"tool": "cephfs"},
}
HSBENCH_MODES = {"p": "put", "l": "list", "g": "get", "d": "delete"}
"""Its others clear, delete and make buckets, which cephra does by itself."""
MIB = 2**20
SKEW = TypeAdapter[str](declared.annotation_for(on_fio.SKEW.kind))
MODES = ("read", "write", "randread", "randwrite", *MIXES)
READ_MODES = {"seq": "read", "rand": "randread"}
MAX_SETTINGS = 1_000_000
"""Over all combinations."""
REASONS = {
    "cephra keeps its own logs and output, and brings its own programs": (
        r"log_.*|logging|fio_out_format|fio_cmd|report_intervals?|cmd_path|valgrind|no_sudo|jobname|monitor|idle_monitor_sleep"
    ),
    "cephra makes and fills pools, images and objects of its own": (
        r"poolname|rbdname|target_pool|pool_per_proc|object_set_id|prefill.*|wait_pgautoscaler.*"
    ),
    "with use_existing_volumes, CBT makes no pool by it": r"(data_)?pool_profile",
    "cephra's fio never keeps a map of the blocks that it has visited": r"norandommap",
    "cephra's fio always does direct I/O, through libaio on devices and files": r"direct|ioengine",
    "cephra maps, formats and mounts images of its own": r"block_devices|use_dir|client_(dir|dev|mkfs|fs)|rbdadd_.*",
    "cephra names its buckets and objects, and lists a thousand at a time": r"\w+_prefix|region|max_keys",
    "set `benchmark.iterations`": r"loop",
    "cephra runs no scripts between points": r"pre_workload_script",
    "write thresholds under `acceptance`": r"acceptable",
    "CBT does not read it there": r"iterations|use_existing|concurrent_procs|procs_per_client|pgs|osd_ra|vol_size",
}


def require_known(benchmarks: Keys) -> None:
    if not benchmarks.data.keys() & KNOWN:
        names = ", ".join(map(shown, benchmarks.data))
        raise CephraError(f"benchmarks: has only {names}; {ONLY}, as {', '.join(KNOWN)} do")


class _Choice(Keys):
    """One combination of a section's lists. What is read from it counts as read in the sections that gave it."""

    def __init__(self, own: Keys, values: Map, above: Keys | None) -> None:
        self.where, self.written, self.data = own.where, own.written, {**(above.data if above else {}), **values}
        self.own, self.above = own, above

    def at(self, key: str) -> str:
        return self.above.at(key) if self.above and key not in self.own.data else self.own.at(key)

    def get(self, key: str, default: Tree = None) -> Tree:
        self.own.get(key)
        if self.above:
            self.above.get(key)
        return default if self.data.get(key) is None else self.data[key]


class Points:
    def __init__(self, imported: Imported, hosts: int, endpoints: Keys, s3_profile: str = "default") -> None:
        self.imported, self.hosts, self.endpoints, self._s3_profile = imported, hosts, endpoints, s3_profile
        self.points: dict[Point, None] = {}
        self._images: dict[int, str] = {}
        self._objects: set[int] = set()
        self._dropped: set[str] = set()
        """The reasons for which whole points were left out."""
        self._combinations = self._settings = 0

    def read(self, benchmarks: Keys) -> None:
        readers = {"fio": self._fio, "librbdfio": self._librbdfio, "radosbench": self._radosbench}
        readers |= {"hsbench": self._hsbench, "rawfio": self._rawfio, "rbdfio": self._rbdfio}
        for name in sorted(benchmarks.data.keys() & KNOWN):
            benchmark = benchmarks.section(name)
            for choice in self._choices(benchmark):
                readers[name](choice)
            benchmark.leave_rest(self.imported, REASONS)
        benchmarks.leave_rest(self.imported, {ONLY: ".*"})
        self.endpoints.leave_rest(self.imported, {"no point that carries over uses it": ".*"})
        if not self.points:
            why = {reason: f"{next(iter(keys))}: {reason}" for reason, keys in self.imported.left_out.items()}
            causes = [line for reason, line in why.items() if reason in self._dropped] or list(why.values())
            raise CephraError("\n  ".join(["no point of it carries over", *causes[:3]]))

    def put_sizes(self) -> None:
        if self._images:
            size = max(self._images)
            self.imported.put("benchmark", "images", "size", value=size_word(max(size, OBJECT)))
            for where in self._images.values() if len(self._images) > 1 else ():
                self.imported.differ(where, "all images have one size, the largest that the job gives")
        if self._objects:
            self.imported.put("benchmark", "objects", "size", value=size_word(max(*self._objects, OBJECT)))

    def _drop(self, key: str, why: str) -> None:
        self._dropped.add(reason := f"its points are left out: {why}")
        self.imported.leave(key, reason)

    def _choices(self, section: Keys, above: Keys | None = None) -> Iterator[Keys]:
        lists = {key: each for key, each in section.data.items() if isinstance(each, list) and key != "acceptable"}
        count = math.prod(map(len, lists.values()))
        self._combinations += count
        self._settings += max(count, 1) * (len(section.data) + len(above.data if above else ()))
        if self._combinations > 2 * MAX_POINTS or count > MAX_POINTS or self._settings > MAX_SETTINGS:
            raise CephraError(f"{section.where}: its lists give too many combinations; the limit is {MAX_POINTS:,}")
        for key in (key for key, values in lists.items() if not values):
            raise CephraError(f"{section.at(key)}: is an empty list, with which CBT runs nothing")
        for values in itertools.product(*lists.values()):
            yield _Choice(section, section.data | dict(zip(lists, values, strict=True)), above)

    def _add(
        self, test: Keys, label: str, profiles: Profiles, fixed: Mapping[str, str | int | None], *swept: int
    ) -> bool:
        if fixed["tool"] != "s3" and (swept[0] % 512 or swept[0] > 2**27):
            self._drop(f"{test.at('op_size')} {swept[0]}", "a block is a multiple of 512 bytes, up to 128 MiB")
            return False
        point = Point(label, profiles, tuple(each for each in fixed.items() if each[1] is not None), *swept)
        if point in self.points:
            self.imported.differ(test.where, "its lists give some points more than once; each is measured once")
        self.points[point] = None
        return True

    def _librbdfio(self, benchmark: Keys) -> None:
        workloads = benchmark.section("workloads")
        if not workloads.data:
            self._on_volumes(benchmark, benchmark, None)
        for name in workloads.data:
            workload = workloads.section(name)
            for choice in self._choices(workload, benchmark):
                self._on_volumes(choice, benchmark, workloads.written[name])
            workload.leave_rest(self.imported, REASONS)

    def _on_volumes(self, test: Keys, benchmark: Keys, name: str | None) -> None:
        volumes, depth = test.number("volumes_per_client", 1), test.number("iodepth", 16)
        if total := test.number("total_iodepth", 0):
            # It is a host's, and with too little for all volumes CBT uses fewer.
            wanted = min(volumes, total, 2**16)
            volumes = next(count for count in range(wanted, 0, -1) if total % count == 0)
            depth = total // volumes
            if volumes != wanted:
                how = f"CBT spreads it unevenly over {wanted} volumes; here {volumes} have {depth} each"
                self.imported.differ(f"{test.at('total_iodepth')} {total}", how)
        shared = test.number("procs_per_volume", 1) * test.number("numjobs", 1)
        profiles = NOT_MADE if benchmark.flag("use_existing_volumes") else _profiles(benchmark)
        if self._block(test, benchmark, name or "librbdfio", profiles, volumes, shared, depth):
            self._images[benchmark.number("vol_size", 65536) * MIB] = benchmark.at("vol_size")

    def _endpoint(self, test: Keys) -> Keys:
        if (name := key_of(test.get("client_endpoints"))) not in self.endpoints.data:
            raise CephraError(f"{test.at('client_endpoints')}: should name one of the job's `client_endpoints`")
        return self.endpoints.section(name)

    def _fio(self, test: Keys) -> None:
        endpoint = self._endpoint(test)
        if (driver := key_of(endpoint.get("driver"))) not in ENDPOINTS:
            self._drop(endpoint.at("driver"), ONLY)
        elif mixed := next(filter(test.get, ("bssplit", "bsrange")), None):
            self._drop(test.at(mixed), "write its sizes by hand, under a workload's `sizes`")
        else:
            shared = test.number("procs_per_endpoint", 1) * test.number("numjobs", 1)
            volumes, depth = endpoint.number("endpoints_per_client", 1), test.number("iodepth", 16)
            size = test.number("size", 4096) * MIB
            kept = self._block(test, test, "fio", _profiles(endpoint), volumes, shared, depth, ENDPOINTS[driver])
            if kept and driver.startswith("cephfs"):
                self._objects.add(size * self.hosts * volumes * shared)
                self.imported.put("cephfs", "client", value=driver.removeprefix("cephfs_"))
                self.imported.differ(endpoint.where, "each endpoint was a mount; here a host's clients share one")
            elif kept:
                self._images[size] = test.at("size")
            endpoint.leave_rest(self.imported, {"an image is as large as the part that fio uses": "endpoint_size"})

    def _rbdfio(self, test: Keys) -> None:
        """Each host had one image with XFS, and a file in it for each process."""
        shared, depth = test.number("concurrent_procs", 1) * test.number("numjobs", 1), test.number("iodepth", 16)
        if self._block(test, test, "rbdfio", _profiles(test), 1, shared, depth, ENDPOINTS["rbd_kernel"]):
            self._images[test.number("vol_size", 65536) * MIB] = test.at("vol_size")

    def _rawfio(self, test: Keys) -> None:
        devices = len(str(test.data.get("block_devices") or "one").split(","))
        volumes, depth = test.number("concurrent_procs", devices), test.number("iodepth", 16)
        self.imported.differ(test.where, "it wrote to the clients' own devices; here each is an image that cephra maps")
        if self._block(test, test, "rawfio", NOT_MADE, volumes, test.number("numjobs", 1), depth, {"tool": "krbd"}):
            self._images[test.number("vol_size", 65536) * MIB] = test.at("vol_size")

    def _hsbench(self, test: Keys) -> None:
        endpoint = self._endpoint(test)
        clients, size = self.hosts * endpoint.number("endpoints_per_client", 1), _size(test, "size", MIB)
        if key_of(endpoint.get("driver")) != "s3":
            raise CephraError(f"{endpoint.at('driver')}: should be s3, for hsbench")
        if not re.fullmatch("[cxiplgd]+", modes := key_of(test.get("modes", "cxiplgdcx"))):
            raise CephraError(f"{test.at('modes')}: should be made of the letters cxiplgd")
        seconds, objects = _unless_unlimited(test, "duration", 60), _unless_unlimited(test, "objects", None)
        if not seconds:
            self.imported.differ(test.at("duration"), "it went by a number of objects; here `benchmark.runtime` counts")
        if objects:
            self._objects.add(objects * size * clients)
        for mode in dict.fromkeys(HSBENCH_MODES[letter] for letter in modes if letter in HSBENCH_MODES):
            fixed: Fixed = {"tool": "s3", "mode": mode, "ramp": "0s", "runtime": f"{seconds}s" if seconds else None}
            fixed["buckets"] = buckets if (buckets := test.number("buckets", 1)) > 1 else None
            profiles = Profiles(self._s3_profile, self._s3_profile)
            self._add(test, f"hsbench-{mode}", profiles, fixed, size, clients, test.number("threads", 1))
        endpoint.leave_rest(self.imported)

    def _block(
        self,
        test: Keys,
        benchmark: Keys,
        label: str,
        profiles: Profiles,
        volumes: int,
        shared: int,
        depth: int,
        tool: Fixed = ENDPOINTS["librbd"],
    ) -> bool:
        """Each of fio's jobs becomes one of cephra's clients."""
        mode, reads = key_of(test.get("mode", "write")), test.number("rwmixread", 50, least=0)
        if reads > 100:
            raise CephraError(f"{test.at('rwmixread')}: should be 100 or less")
        mode = "rw" if mode == "readwrite" else mode
        if mode in MIXES and reads in (0, 100):
            mode = "rand" * (mode == "randrw") + ("read" if reads else "write")
        if re.fullmatch(
            rf"({'|'.join(MODES)}|readwrite): ?-?\d{{1,12}}[a-z]{{0,3}}",
            written := str(test.get("mode")).strip().lower(),
        ):
            self._drop(f"{test.at('mode')} {written}", "cephra has no offset or run of blocks, as after its colon")
            return False
        if mode not in MODES:
            self._drop(f"{test.at('mode')} {shown(mode)}", f"cephra's modes are {', '.join(MODES)}")
            return False
        runtime, rate = test.number("time", 0), test.number("rate_iops", 0, least=0)
        if not test.flag("time_based") or not runtime:
            how = "fio stopped after one pass over a volume; here a point runs for its whole time"
            self.imported.differ(benchmark.where, how if runtime else f"{how}, `benchmark.runtime`")
        if shared > 1:
            self.imported.differ(test.where, "several fio jobs shared a volume; here each has an image of its own")
        if rate and mode in MIXES:
            self.imported.differ(test.at("rate_iops"), "it held reads and writes each; here it holds their sum")
        fixed: Fixed = {
            **tool,
            "mode": mode,
            "read_percent": reads if mode in MIXES else None,
            "ramp": f"{test.number('ramp', 0, least=0)}s",
            "runtime": f"{runtime}s" if runtime else None,
            "read_ahead": _read_ahead(benchmark),
            "rate_iops": rate or None,
            "skew": self._skew(test, mode),
        }
        if test is benchmark:
            label += f"-{mode}-{reads}" if mode in MIXES else f"-{mode}"
        size = _size(test, "op_size")
        size = _size(test, "bs") if "client_endpoints" in test.data and test.get("bs") else size
        return self._add(test, label, profiles, fixed, size, self.hosts * volumes * shared, depth)

    def _skew(self, test: Keys, mode: str) -> str | None:
        written = test.get("random_distribution")
        try:
            return SKEW.validate_python(written) if written not in (None, "random") and "rand" in mode else None
        except ValidationError:
            self.imported.leave(test.at("random_distribution"), "a workload's `skew` does not take it")
            return None

    def _radosbench(self, test: Keys) -> None:
        read_only, write_only = test.flag("read_only"), test.flag("write_only")
        if read_only and (write_only or not (test.data.get("prefill_time") or test.data.get("prefill_objects"))):
            self._drop(test.at("read_only"), "CBT skips them too, with write_only or without a prefill")
            return
        if test.flag("write_omap"):
            self._drop(test.at("write_omap"), "cephra writes no omap")
            return
        if (read_mode := key_of(test.get("readmode", "seq"))) not in READ_MODES:
            raise CephraError(f"{test.at('readmode')}: should be seq or rand")
        size, clients = _size(test, "op_size"), self.hosts * test.number("concurrent_procs", 1)
        seconds, profile = test.number("time", 300), key_of(test.get("pool_profile", "default"))
        phases = {
            "write": ("write", "write_time", read_only),
            read_mode: (READ_MODES[read_mode], "read_time", write_only),
        }
        for label, (mode, time, skipped) in phases.items():
            fixed = {"tool": "rados", "mode": mode, "runtime": f"{test.number(time, seconds)}s"}
            fixed_all = {**fixed, "read_ahead": _read_ahead(test)}
            swept = size, clients, test.number("concurrent_ops", 16)
            if not skipped:
                self._add(test, f"radosbench-{label}", Profiles(profile, profile), fixed_all, *swept)
        objects = test.number("prefill_objects" if read_only else "max_objects", 0, least=0)
        if objects and not read_only:
            self.imported.differ(test.at("max_objects"), "it sizes what is read; writes go on for their whole time")
        if objects and not write_only:
            self._objects.add(objects * size * clients)
        elif not write_only:
            self.imported.differ(test.where, "reads find `benchmark.objects.size` of objects, written for them")


def _profiles(section: Keys) -> Profiles:
    images = key_of(section.get("pool_profile", "default"))
    return Profiles(key_of(section.get("data_pool_profile") or images), images)


def _read_ahead(benchmark: Keys) -> str | int | None:
    return size_word(benchmark.number("osd_ra", 0, least=0) * 1024) or None


def _unless_unlimited(test: Keys, key: str, default: int | None) -> int | None:
    """To hsbench, -1 is no limit."""
    return None if str(test.get(key)).strip() == "-1" else test.number(key, default or 0, least=0) or default


def _size(test: Keys, key: str, default: int = 4 * MIB) -> int:
    """To fio, 4k and 4KB are both 4,096 bytes."""
    if written := re.fullmatch(r"([1-9][0-9]{0,8}[kmg])(i?b)?", str(test.get(key)).strip().lower()):
        return parse_size(written[1])
    return test.number(key, default)
