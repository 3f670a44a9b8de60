"""Reads the results in files that load tools wrote elsewhere."""

from __future__ import annotations

import codecs
import io
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TypedDict

from cephra.errors import CephraError, Problems
from cephra.formats.pastes.lines import TooManyLines, format_ranges
from cephra.formats.readers import timing
from cephra.formats.readers.outputs import FileResults, read_outputs
from cephra.formats.readers.parts import Part, merge_measurements, summarize_parts
from cephra.tools.results import NoResult
from cephra.units import size_text

MAX_FILE_BYTES = 256 * 2**20
MAX_RANGES_IN_NOTE = 20


class UnusedLines(TypedDict):
    """The lines of one file that gave no result, for one reason."""

    file: str
    lines: list[list[int]]
    """The first and last line number of each range."""
    reason: str


class Reading(Part):
    """What `cephra read` shows: the figures that hold for all files, and each part."""

    tool: str
    files: list[str]
    parts: list[Part]
    unused: list[UnusedLines]


def read(paths: Sequence[Path], part: int | None = None, together: bool | None = None) -> Reading:
    """Read the files, and add up the measurements whose times say that they ran together.

    `together` overrules the times. `part` picks one of the sums, counted from 1.
    """
    files = _read_files(paths)
    sets, notes = timing.group_measurements([file.measurements for file in files], together)
    parts = [merge_measurements(measurements, notes) for measurements in sets]
    if part is not None:
        if not 1 <= part <= len(parts):
            raise CephraError(f"--part {part}: choose from 1 to {len(parts)}")
        parts = [parts[part - 1]]
    whole = summarize_parts(parts)
    unused = _list_unused_lines(paths, files)
    whole["notes"] = [*whole["notes"], *map(_describe_unused, unused)]
    tools = sorted({tool for file in files for tool in file.tools})
    return {"tool": ", ".join(tools), "files": list(map(str, paths)), **whole, "parts": parts, "unused": unused}


def _read_files(paths: Sequence[Path]) -> list[FileResults]:
    """Read every file. Raise one error that names all those without a result."""
    files = []
    problems = []
    for path in paths:
        try:
            files.append(read_outputs(_read_text(path)))
        except NoResult as error:
            problems.append(f"{path} holds no result: {error}")
        except TooManyLines as error:
            problems.append(f"{path} {error}")
    if problems:
        raise Problems(problems)
    return files


def _list_unused_lines(paths: Sequence[Path], files: Sequence[FileResults]) -> list[UnusedLines]:
    entries: list[UnusedLines] = []
    for path, file in zip(paths, files, strict=True):
        for unused in file.unused:
            ranges = [[first, last] for first, last in unused.stretches]
            entries.append({"file": str(path), "lines": ranges, "reason": unused.reason})
    return entries


def _describe_unused(unused: UnusedLines) -> str:
    lines = format_ranges([(first, last) for first, last in unused["lines"][:MAX_RANGES_IN_NOTE]])
    if len(unused["lines"]) > MAX_RANGES_IN_NOTE:
        lines += " and more, which --json lists"
    return f"not used: {unused['file']}, {lines}: {unused['reason']}"


def _read_text(path: Path) -> str:
    with path.open("rb") as stream:
        return decode(read_limited(stream, str(path), path.stat().st_size))


def read_limited(stream: IO[bytes] | io.BufferedIOBase, name: str, size: int = 0) -> bytes:
    """Read a stream to its end, unless it is too large. `size` is that of its file, which a pipe does not tell."""
    too_large = f"{name} is larger than {size_text(MAX_FILE_BYTES)}, the limit"
    if size > MAX_FILE_BYTES:
        raise CephraError(too_large)
    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise CephraError(too_large)
    return data


def decode(data: bytes) -> str:
    """Return text that is in UTF-8 or UTF-16, with plain spaces in place of no-break spaces."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    return text.replace("\N{NO-BREAK SPACE}", " ")
