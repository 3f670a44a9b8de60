"""Results from files that load tools wrote elsewhere."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, TypeVar

from cephra.errors import CephraError, Problems
from cephra.ra.units import size_text
from cephra.readers import ceph_tools, fio, fio_text, iperf, timing
from cephra.readers.measurement import Measurement
from cephra.tools.results import DIRECTIONS, Client, Flows, NoResult, combine

LARGEST = 256 * 2**20
RATES: Final = ("bits_per_s", "reverse_bits_per_s")
FORMS: list[tuple[str, re.Pattern[str], Callable[[str], list[Measurement]]]] = [
    ("fio", fio.MARKS, fio.read),
    ("fio", fio_text.MARKS, fio_text.read),
    ("rados bench", ceph_tools.RADOS_MARKS, ceph_tools.read_rados),
    ("rbd bench", ceph_tools.RBD_MARKS, ceph_tools.read_rbd),
    ("osd bench", ceph_tools.OSD_MARKS, ceph_tools.read_osd),
    ("iperf3", iperf.JSON_MARKS, iperf.read_json),
    ("iperf3", iperf.TEXT_MARKS, iperf.read_text),
]
"""A tool, how one form of its output is recognised, and its reader. Of a tool's forms in one file, the first counts."""

Figure = TypeVar("Figure")


class Part(Flows, total=False):
    """One measurement, merged over the files."""

    name: str
    clients: int | None
    bits_per_s: float | None
    reverse_bits_per_s: float | None
    notes: list[str]


class Reading(Part):
    tool: str
    files: list[str]
    parts: list[Part]


@dataclass(frozen=True)
class Source:
    path: Path
    tool: str
    parts: Sequence[Measurement]


def read(paths: Sequence[Path], part: int | None = None, together: bool | None = None) -> Reading:
    """Measurements are added up if their times say that they ran together. `together` says so in their place."""
    sources, problems = [], []
    for path in paths:
        try:
            sources.append(Source(path, *_parts(_text(path))))
        except NoResult as error:
            problems.append(f"{path} holds no result: {error}")
    if problems:
        raise Problems(problems)
    if len({each.rates is None for source in sources for each in source.parts}) > 1:
        raise CephraError("iperf3's results do not merge with those of fio or Ceph's tools. Read them apart")
    sets, notes = timing.sets_of([source.parts for source in sources], together)
    parts = [_merged(each, notes) for each in sets]
    if part is not None:
        if not 1 <= part <= len(parts):
            raise CephraError(f"--part {part}: choose from 1 to {len(parts)}")
        parts = [parts[part - 1]]
    tools, whole = sorted({source.tool for source in sources}), parts[0] if len(parts) == 1 else _several(parts)
    return {"tool": ", ".join(tools), "files": list(map(str, paths)), **whole, "parts": parts}


def _text(path: Path) -> str:
    with path.open("rb") as stream:
        # A pipe does not tell its size.
        if path.stat().st_size > LARGEST or len(data := stream.read(LARGEST + 1)) > LARGEST:
            raise CephraError(f"{path} is larger than {size_text(LARGEST)}, the limit")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\N{NO-BREAK SPACE}", " ")


def _parts(text: str) -> tuple[str, list[Measurement]]:
    found: dict[str, list[Measurement]] = {}
    for tool, marks, reader in FORMS:
        # Others' JSON has keys that iperf3's begins with.
        if tool not in found and marks.search(text) and not (found and tool == "iperf3"):
            found[tool] = reader(text)
    if not found:
        tools = ", ".join(dict.fromkeys(tool for tool, _, _ in FORMS))
        raise NoResult(f"it is not output of {tools}" if text.strip() else "it is empty")
    return ", ".join(found), [each for own in found.values() for each in own]


def _merged(together: Sequence[Measurement], of_all: Sequence[str]) -> Part:
    notes = [*of_all, *dict.fromkeys(note for each in together for note in each.notes)]
    starts = [each.span.start for each in together if each.span]
    if len(starts) == len(together) and (apart_s := max(starts) - min(starts)) > max(1, _shortest_s(together) / 10):
        notes.append(f"they began {apart_s:.1f} s apart, so the sum of their rates may be too high")
    if clients := [client for each in together for client in each.clients]:
        counts = [each.count for each in together]
        count = sum(filter(None, counts)) if all(counts) else None
        flows, notes = combine(clients), [*notes, *_doubts(clients)]
        return {
            "name": clients[0].name,
            "clients": count,
            "read": flows["read"],
            "write": flows["write"],
            "notes": notes,
        }
    part: Part = {"name": "iperf3", "read": None, "write": None}
    for key in RATES:
        rates = [rate for each in together if each.rates and (rate := each.rates[key]) is not None]
        part[key] = sum(rates) if rates else None
    return {**part, "notes": notes}


def _shortest_s(together: Sequence[Measurement]) -> float:
    return min(each.span.end - each.span.start for each in together if each.span)


def _doubts(clients: Sequence[Client]) -> Iterator[str]:
    lengths = [client.seconds for client in clients]
    if min(lengths) < 0.9 * max(lengths):
        yield f"the clients ran for {min(lengths):g} to {max(lengths):g} s, so the sum of their rates may be too high"
    if len(clients) > 1 and any(flow.percentiles and not flow.histogram for each in clients for flow in each.flows):
        yield "percentiles merge only from histograms, which fio adds with --output-format=json+"


def _several(parts: Sequence[Part]) -> Part:
    """A figure stands for the whole only if one part alone has it."""
    whole: Part = {}
    for way in DIRECTIONS:
        whole[way] = _only([part[way] for part in parts])
    for key in RATES:
        if key in parts[0]:
            whole[key] = _only([part[key] for part in parts])
    note = f"{len(parts)} measurements that followed each other, or may have, and are not added up; --part picks one"
    shared = [each for each in parts[0]["notes"] if all(each in part["notes"] for part in parts)]
    return {**whole, "notes": [note, *shared]}


def _only(values: Sequence[Figure | None]) -> Figure | None:
    known = [value for value in values if value is not None]
    return known[0] if len(known) == 1 else None
