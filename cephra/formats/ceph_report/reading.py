"""Finds the report in a file as people send it, or says why there is none."""

from __future__ import annotations

import gzip
import io
import json
import re
import sys
import zlib
from pathlib import Path

import msgspec

from cephra.errors import CephraError
from cephra.formats.ceph_report import shape
from cephra.formats.readers import tool_files
from cephra.tools import ceph_json

STANDARD_INPUT = "-"
GZIP_MARK = b"\x1f\x8b"
OWN_KEY = '"cluster_fingerprint"'
USUAL_START = re.compile(r"\{\s*" + OWN_KEY)
ANY_START = re.compile(r'\{\s*"')
"""For a report whose keys someone has sorted or removed."""
NON_FINITE = re.compile(r"-?(inf|nan)\b")
MAKE_ONE = "Make one with `ceph report > report.json`, and send that file as it is."


def name_source(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def read_report(path: str) -> shape.Report:
    """Read the report in a file, or on standard input. What a terminal adds before and after it is passed over."""
    name = name_source(path)
    document = _parse(tool_files.decode(_read_bytes(path, name)), name)
    if not isinstance(document, dict) or not document.keys() & {"osdmap_first_committed", "crushmap"}:
        raise CephraError(f"{name} is JSON, but not what `ceph report` prints. {MAKE_ONE}")
    try:
        report = msgspec.convert(document, shape.Report)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CephraError(f"{name} is damaged, or from a Ceph before 13: {error}. {MAKE_ONE}") from None
    contradiction = shape.find_contradiction(report)
    if contradiction:
        raise CephraError(f"{name} is damaged: {contradiction}. {MAKE_ONE}")
    return report


def _read_bytes(path: str, name: str) -> bytes:
    if path == STANDARD_INPUT:
        data = tool_files.read_limited(sys.stdin.buffer, name)
    else:
        with Path(path).open("rb") as stream:
            data = tool_files.read_limited(stream, name, Path(path).stat().st_size)
    if not data.startswith(GZIP_MARK):
        return data
    try:
        return tool_files.read_limited(gzip.GzipFile(fileobj=io.BytesIO(data)), f"{name}, once unpacked,")
    except (OSError, EOFError, zlib.error) as error:
        raise CephraError(f"{name} is cut short or damaged, as gzip cannot unpack it: {error}") from None


def _parse(text: str, name: str) -> object:
    if not text.strip():
        raise CephraError(f"{name} is empty. {MAKE_ONE}")
    if text.count(OWN_KEY) > 1:
        raise CephraError(f"{name} holds {text.count(OWN_KEY)} reports. Put each into a file of its own.")
    start = USUAL_START.search(text) or ANY_START.search(text)
    if not start:
        raise CephraError(f"{name} is not what `ceph report` prints, which is JSON. {MAKE_ONE}")
    before = text[: start.start()]
    try:
        return _decode_first(text[start.start() :])
    except json.JSONDecodeError as error:
        if OWN_KEY not in text:
            raise CephraError(f"{name} is not what `ceph report` prints, or lacks its start. {MAKE_ONE}") from None
        line = before.count("\n") + error.lineno
        is_cut = "}" not in error.doc[error.pos :]
        problem = "is cut short" if is_cut else "is damaged"
        raise CephraError(f"{name} {problem}: its JSON breaks off in line {line:,}. {MAKE_ONE}") from None
    except (ValueError, RecursionError):
        raise CephraError(f"{name} is damaged: its JSON has absurd numbers or depth. {MAKE_ONE}") from None


def _decode_first(text: str) -> object:
    """Decode the JSON with which a text starts. Ceph's `inf` and `nan` become None."""
    decoder = json.JSONDecoder(strict=False)
    try:
        return decoder.raw_decode(text)[0]
    except json.JSONDecodeError as error:
        if not NON_FINITE.match(text, error.pos):
            raise
    return decoder.raw_decode(ceph_json.replace_non_finite(text))[0]
