"""A run's folder and its head. That is all that listing runs needs, so this module imports little."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from cephra.errors import CephraError
from cephra.masking import mask_json
from cephra.results import source, upgrade
from cephra.results.head import FORMAT, Head
from cephra.results.source import FolderFiles, RunFiles
from cephra.results.validation import Document, convert, require

LONGEST_NAME = 120
SHORT_HEAD = (
    "format",
    "status",
    "error",
    "ra",
    "fsid",
    "labels",
    "started",
    "resumed",
    "result_count",
    "stages",
    "measures",
    "spared",
)
"""The keys of `run.json` by which runs are listed and looked up."""


class RunFolder:
    """The place of one run. `cephra.results.run.Run` adds all that can be read from it."""

    def __init__(self, folder: Path, files: RunFiles | None = None) -> None:
        self.folder = folder
        self.files = files or FolderFiles(folder)
        self.id = self.files.id

    def is_held(self) -> bool:
        """Tell whether a conductor is at work on the run."""
        return self.files.is_held()

    def is_same(self, other: RunFolder) -> bool:
        """Tell whether another run is this one, perhaps reached by another path."""
        return self.folder.samefile(other.folder)

    @cached_property
    def head_document(self) -> object:
        """The plain JSON of `run.json`."""
        return self.files.read_document(source.HEAD)

    def read_short_head(self) -> Head:
        """Read only the keys of `SHORT_HEAD`. Looking for secrets in the others takes most of a head's time."""
        try:
            document = source.read_part(self.folder / source.HEAD, Document)
        except CephraError:
            return self._read_head(self.head_document)  # whose error says more
        read_head(document, self.folder)  # so that damage to any other key shows too
        return self._read_head(mask_json({key: document[key] for key in SHORT_HEAD if key in document}))

    def _read_head(self, document: object) -> Head:
        head = read_head(document, self.folder)
        if head.status == "running" and not self.is_held():
            return dataclasses.replace(head, status="interrupted")
        return head


def read_head(document: object, folder: Path) -> Head:
    """Turn the JSON of the `run.json` in a folder into its class."""
    path = folder / source.HEAD
    head = document if isinstance(document, dict) else {}
    require(head, ("format", "status", "ra", "started"), path)
    if head["format"] != FORMAT:
        raise CephraError(f"{folder} has format {head['format']}, and this cephra reads {FORMAT}. Upgrade it")
    return convert(upgrade.upgrade_head(head), Head, path)


def list_folders(runs: Path) -> Iterator[Path]:
    """Give the folder of every run, newest first. One with results but no `run.json` counts, so its damage is seen."""
    return filter(_is_run, sorted(runs.glob("*"), key=lambda folder: folder.name, reverse=True))


def _is_run(folder: Path) -> bool:
    try:
        return (folder / source.HEAD).exists() or (folder / source.RESULTS).is_dir()
    except PermissionError:  # such as lost+found
        return False


def make_file_name(text: str) -> str:
    """Make a name safe to be part of a file's name."""
    return re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII).strip("_")[:LONGEST_NAME]
