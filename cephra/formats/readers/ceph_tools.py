"""Ceph's own benchmarks: rados bench, rbd bench, and `ceph tell osd.N bench`."""

from __future__ import annotations

import datetime
import re

from cephra.formats.readers.measurement import Measurement, Span
from cephra.formats.readers.workload import workload_of
from cephra.tools import rados
from cephra.tools.results import Client, Flow, NoResult, find_documents, plausible, require_measurement
from cephra.units import parse_size

_RBD_START = re.compile(r"bench(?:-write| +type (\w+))(?: read:write=\S+)? +io_size (\d+(?: ?[KMG]i?B)?)")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?([+-]\d{4})? (?:(min lat)|Total time run)")
_TICK = re.compile(r"^ *(\d+) +\d+ +\d+ +\d+ ", re.MULTILINE)
_OSD_JSON = re.compile(r'\{\s*"(bytes_written|blocksize|elapsed_sec|bytes_per_sec|iops)"')
_OSD_TEXT = re.compile(r"bench: wrote ([\d.]+ ?\w+) in blocks of ([\d.]+ ?\w+) in ([\d.]+) sec")


def read_rados(text: str, command: str) -> list[Measurement]:
    """`text` is of one run. Only the `command` tells whether its reads were random."""
    # A figure that ends the file may be cut off. With two digits, it is more likely the end of what was pasted.
    if re.search(r"Latency\S*: +[0.]*[1-9]\.?\d+$", text[-80:]):
        text += "\n"
    if not rados.SUMMARY.search(text) and re.search(r"Bandwidth \(MB/sec\)|Average IOPS|s made:", text):
        raise NoResult("rados bench's summary lacks its first lines, from `Total time run` on")
    client = rados.parse(text)
    with plausible("rados bench"):
        span = _span(text, client.seconds)
    notes = ["rados bench's summary has no latency"] if client.flows[0].lat_mean_s is None else []
    modes = [mode for mode, word in rados.MODES.items() if word in command.split() and mode != "write"]
    pattern = "write" if client.write else modes[0] if len(modes) == 1 else None
    workloads = [workload_of(client, pattern)]
    return [Measurement(client.name, repr((client, span)), [client], span=span, notes=notes, workloads=workloads)]


def _span(lines: str, seconds: float) -> Span | None:
    """It prints the time every 20 seconds, before that second's line; with --show-time, before its summary too."""
    if not (stamps := list(_STAMP.finditer(lines))):
        return None
    day, clock, fraction, zone, is_periodic = stamps[-1].groups()
    at = datetime.datetime.strptime(f"{day} {clock}{zone or '+0000'}", "%Y-%m-%d %H:%M:%S%z").timestamp()
    tick = _TICK.search(lines, stamps[-1].end()) if is_periodic else None
    if is_periodic and not tick:
        return None
    start = at + float(fraction or 0) - (require_measurement(int(tick[1])) if tick else seconds)
    return Span(start, start + seconds, is_utc=bool(zone))


def _flow(ios: float, per_second: float, block_size: int) -> Flow | None:
    """These tools round their times, and not their rates."""
    whole = max(round(ios), 1)
    return Flow(whole, whole * block_size, whole / require_measurement(per_second), None) if ios else None


def read_rbd(text: str) -> list[Measurement]:
    """`text` is of one run."""
    start = _RBD_START.search(text)
    if not start:
        raise NoResult("it lacks rbd bench's first line, which says whether it read or wrote")
    mode = start[1] or "write"
    flows = {}
    with plausible("rbd bench"):
        for way in ("read", "write"):
            label = "" if mode == way else f"{way}_"
            totals = re.search(rf"\b{label}ops: +(\d+) +{label}ops/sec: +([\d.e+]+) ", text)
            if totals:
                flows[way] = _flow(int(totals[1]), float(totals[2]), parse_size(start[2]))
    if len(flows) < (1 if mode in ("read", "write") else 2) or not any(flows.values()):
        raise NoResult("rbd bench printed no summary")
    client = Client("rbd bench", flows.get("read"), flows.get("write"))
    pattern = mode if mode in ("read", "write") else "rw"
    if "pattern rand" in text:
        pattern = f"rand{pattern}"
    return [Measurement(client.name, repr(client), [client], workloads=[workload_of(client, pattern)])]


def read_osd(text: str) -> list[Measurement]:
    """`ceph tell osd.* bench` asks one OSD after the other."""
    with plausible("osd bench"):
        tests = [
            (each["bytes_written"], each["blocksize"], each["bytes_written"] / each["bytes_per_sec"])
            for each in find_documents(text, _OSD_JSON)
        ]
        tests += [(parse_size(size), parse_size(block), float(time)) for size, block, time in _OSD_TEXT.findall(text)]
        names = re.findall(r"(osd\.\d+): *(?:\{|bench)", text)
        clients = [
            Client(name, write=_flow(size / block, size / block / seconds, block))
            for name, (size, block, seconds) in zip(
                names if len(names) == len(tests) else ["osd bench"] * len(tests), tests, strict=True
            )
        ]
    if not clients or not all(client.write for client in clients):
        raise NoResult("osd bench wrote nothing")
    return [Measurement(each.name, repr(each), [each], workloads=[workload_of(each)]) for each in clients]
