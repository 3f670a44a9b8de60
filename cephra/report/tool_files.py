"""Results from files that fio, rados bench or iperf3 wrote elsewhere."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.ra.units import size_text
from cephra.tools import fio_json, iperf, rados
from cephra.tools.results import DIRECTIONS, Client, NoResult, combine

LARGEST = 256 * 2**20
RATES = ("bits_per_s", "reverse_bits_per_s")
RADOS = re.compile(r"total[ _]time[ _]run|hints = \d|sec Cur ops|concurrent (writes|reads) of", re.IGNORECASE)
FIO_TEXT = re.compile(r"\(groupid=\d+, jobs=\d+\)|^\d;fio-\d", re.MULTILINE)
IPERF_TEXT = re.compile(r"bits/sec")


@dataclass(frozen=True)
class Source:
    path: Path
    tool: str
    parts: Sequence[Any]
    """Measurements that followed each other."""


def read(paths: Sequence[Path], part: int | None = None) -> dict[str, Any]:
    """The files are concurrent clients. Where each holds several measurements, they are merged one by one."""
    sources, problems = [], []
    for path in paths:
        try:
            sources.append(Source(path, *_parts(_text(path))))
        except NoResult as error:
            problems.append(f"{path} holds no result: {error}")
    if problems:
        raise Problems(problems)
    tools = sorted({source.tool for source in sources})
    if "iperf3" in tools and len(tools) > 1:
        raise CephraError("iperf3's results do not merge with those of fio or rados bench. Read them apart")
    if len({len(source.parts) for source in sources}) > 1:
        counts = ", ".join(f"{source.path} has {len(source.parts)}" for source in sources)
        raise CephraError(f"The files hold different numbers of measurements, so did not run together: {counts}")
    merge = _paths if tools == ["iperf3"] else _clients
    parts = [merge(together) for together in zip(*(source.parts for source in sources), strict=True)]
    if part is not None:
        if not 1 <= part <= len(parts):
            raise CephraError(f"--part {part}: choose from 1 to {len(parts)}")
        parts = [parts[part - 1]]
    head = {"tool": ", ".join(tools), "files": list(map(str, paths))}
    return {**head, **(parts[0] if len(parts) == 1 else _several(parts)), "parts": parts}


def _text(path: Path) -> str:
    with path.open("rb") as stream:
        # A pipe does not tell its size.
        if path.stat().st_size > LARGEST or len(data := stream.read(LARGEST + 1)) > LARGEST:
            raise CephraError(f"{path} is larger than {size_text(LARGEST)}, the limit")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def _parts(text: str) -> tuple[str, Sequence[Any]]:
    if fio_json.START.search(text):
        return "fio", fio_json.parts(text)
    if RADOS.search(text):
        return "rados bench", [[client] for client in rados.parts(text)]
    if iperf.START.search(text):
        return "iperf3", iperf.parts(text)
    if FIO_TEXT.search(text):
        raise NoResult("fio's text and terse formats are not read. Run it with --output-format=json+")
    if IPERF_TEXT.search(text):
        raise NoResult("iperf3's text is not read. Run it with --json")
    raise NoResult("it is not output of fio, rados bench or iperf3" if text.strip() else "it is empty")


def _paths(tests: Sequence[dict[str, float | None]]) -> dict[str, Any]:
    rates = {key: [rate for test in tests if (rate := test[key]) is not None] for key in RATES}
    totals = {key: sum(values) if values else None for key, values in rates.items()}
    return {"name": "iperf3", **dict.fromkeys(DIRECTIONS), **totals, "notes": []}


def _clients(sets: Sequence[Sequence[Client]]) -> dict[str, Any]:
    clients = [client for together in sets for client in together]
    return {"name": clients[0].name, "clients": len(clients), **combine(clients), "notes": list(_doubts(clients))}


def _doubts(clients: Sequence[Client]) -> Iterator[str]:
    lengths = [client.seconds for client in clients]
    starts = [client.started for client in clients if client.started]
    if min(lengths) < 0.9 * max(lengths):
        yield f"the clients ran for {min(lengths):g} to {max(lengths):g} s, so the sum of their rates may be too high"
    if starts and (apart := max(starts) - min(starts)) > 0.1 * min(lengths):
        yield f"the clients began {apart:.1f} s apart, so the sum of their rates may be too high"
    if len(clients) > 1 and any(flow.percentiles and not flow.histogram for each in clients for flow in each.flows):
        yield "percentiles merge only from histograms, which fio adds with --output-format=json+"


def _several(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A figure stands for the whole only if one part alone has it."""
    keys = [key for key in (*DIRECTIONS, *RATES) if key in parts[0]]
    holders = {key: [part[key] for part in parts if part[key] is not None] for key in keys}
    note = f"{len(parts)} measurements that followed each other, and are not added up; --part picks one"
    return {**{key: found[0] if len(found) == 1 else None for key, found in holders.items()}, "notes": [note]}
