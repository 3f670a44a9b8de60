"""Files that are either whole or absent, even after a crash."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from cephra.errors import CephraError


def write_text(path: Path, text: str, mode: int = 0o644) -> None:
    """Replace `path` in one step with text in UTF-8."""
    write_bytes(path, text.encode(), mode)


def write_bytes(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Replace `path` in one step, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    partial = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(handle)
        partial.chmod(mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, data: Any, mode: int = 0o644) -> None:
    """Replace `path` in one step with JSON. NaN and infinities are refused."""
    write_text(path, json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False) + "\n", mode)


def append(path: Path, data: bytes) -> None:
    """Append all of `data` to a file, or nothing of it if the write fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as stream:
        size = stream.tell()
        try:
            while data:
                data = data[stream.write(data) :]
        except OSError:
            stream.truncate(size)
            raise


def read_json(path: Path) -> Any:
    """Read a JSON file. One that is missing or damaged raises a CephraError that names it."""
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CephraError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise CephraError(f"{path} is damaged: {error}") from error
