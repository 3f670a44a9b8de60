"""Results from files that load tools wrote elsewhere."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, TypedDict, TypeVar

from cephra.errors import CephraError, Problems
from cephra.formats.pastes.lines import TooManyLines, ranges_text
from cephra.formats.readers import timing
from cephra.formats.readers.measurement import Measurement
from cephra.formats.readers.outputs import FileResults, read_outputs
from cephra.formats.readers.workload import workloads_text
from cephra.model.figures import DIRECTIONS, Flows
from cephra.tools.results import Client, NoResult, combine
from cephra.units import size_text

LARGEST = 256 * 2**20
RATES: Final = ("bits_per_s", "reverse_bits_per_s")
STRETCHES_IN_NOTE = 20

Figure = TypeVar("Figure")


class Part(Flows, total=False):
    """One measurement, merged over the files."""

    name: str
    """Its pattern and block size, then its job and hosts: `randwrite 4 KiB (db on st1, st2)`."""
    job: str
    hosts: list[str]
    clients: int | None
    bits_per_s: float | None
    reverse_bits_per_s: float | None
    notes: list[str]


class UnusedLines(TypedDict):
    file: str
    lines: list[list[int]]
    """The first and last of each stretch."""
    reason: str


class Reading(Part):
    tool: str
    files: list[str]
    parts: list[Part]
    unused: list[UnusedLines]


def read(paths: Sequence[Path], part: int | None = None, together: bool | None = None) -> Reading:
    """Measurements are added up if their times say that they ran together. `together` says so in their place."""
    files: list[FileResults] = []
    problems = []
    for path in paths:
        try:
            files.append(read_outputs(_text(path)))
        except NoResult as error:
            problems.append(f"{path} holds no result: {error}")
        except TooManyLines as error:
            problems.append(f"{path} {error}")
    if problems:
        raise Problems(problems)
    sets, notes = timing.sets_of([file.measurements for file in files], together)
    parts = [_merged(each, notes) for each in sets]
    if part is not None:
        if not 1 <= part <= len(parts):
            raise CephraError(f"--part {part}: choose from 1 to {len(parts)}")
        parts = [parts[part - 1]]
    whole = parts[0].copy() if len(parts) == 1 else _several(parts)
    unused: list[UnusedLines] = [
        {"file": str(path), "lines": [list(stretch) for stretch in each.stretches], "reason": each.reason}
        for path, file in zip(paths, files, strict=True)
        for each in file.unused
    ]
    whole["notes"] = [*whole["notes"], *map(_unused_note, unused)]
    tools = sorted({tool for file in files for tool in file.tools})
    return {"tool": ", ".join(tools), "files": list(map(str, paths)), **whole, "parts": parts, "unused": unused}


def _unused_note(unused: UnusedLines) -> str:
    lines = ranges_text([(first, last) for first, last in unused["lines"][:STRETCHES_IN_NOTE]])
    if len(unused["lines"]) > STRETCHES_IN_NOTE:
        lines += " and more, which --json lists"
    return f"not used: {unused['file']}, {lines}: {unused['reason']}"


def _text(path: Path) -> str:
    with path.open("rb") as stream:
        # A pipe does not tell its size.
        if path.stat().st_size > LARGEST or len(data := stream.read(LARGEST + 1)) > LARGEST:
            raise CephraError(f"{path} is larger than {size_text(LARGEST)}, the limit")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace").replace("\N{NO-BREAK SPACE}", " ")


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
            **_names(together),
            "clients": count,
            "read": flows["read"],
            "write": flows["write"],
            "notes": notes,
        }
    part: Part = {**_names(together), "read": None, "write": None}
    for key in RATES:
        rates = [rate for each in together if each.rates and (rate := each.rates[key]) is not None]
        part[key] = sum(rates) if rates else None
    return {**part, "notes": notes}


def _names(together: Sequence[Measurement]) -> Part:
    job = together[0].name
    hosts = list(dict.fromkeys(each.label for each in together if each.label))
    who = job
    if hosts:
        who += f" on {', '.join(hosts)}" if len(hosts) <= 3 else f" on {hosts[0]} and {len(hosts) - 1} others"
    workloads = workloads_text(workload for each in together for workload in each.workloads)
    return {"name": f"{workloads} ({who})" if workloads else who, "job": job, "hosts": hosts}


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
        if any(key in part for part in parts):
            whole[key] = _only([part[key] for part in parts if key in part])
    note = f"{len(parts)} measurements that followed each other, or may have, and are not added up; --part picks one"
    shared = [each for each in parts[0]["notes"] if all(each in part["notes"] for part in parts)]
    return {**whole, "notes": [note, *shared]}


def _only(values: Sequence[Figure | None]) -> Figure | None:
    known = [value for value in values if value is not None]
    return known[0] if len(known) == 1 else None
