"""The run folder, which is the record. docs/runs.md describes its format."""

from __future__ import annotations

import fcntl
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from cephra import files
from cephra.errors import CephraError

FORMAT = 1
KINDS = {"ceph": "points", "drive": "drives", "network": "network"}
"""Each kind of result, and its key in `cephra show --json`."""


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII).strip("_")[:120]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name

    def head(self) -> dict[str, Any]:
        head = files.read_json(self.folder / "run.json")
        if not isinstance(head, dict) or not {"format", "status", "ra", "started"} <= head.keys():
            raise CephraError(f"{self.folder / 'run.json'} is damaged: it lacks the keys of a run")
        if head["format"] != FORMAT:
            raise CephraError(f"{self.folder} has format {head['format']}, and this cephra reads {FORMAT}. Upgrade it")
        if head["status"] == "running" and not self._is_held():
            head["status"] = "interrupted"
        return head

    def results(self) -> list[dict[str, Any]]:
        """In the order in which they were measured."""
        paths = sorted((self.folder / "results").glob("[0-9]*.json"))
        return [files.read_json(path) for path in paths]

    def as_json(self) -> dict[str, Any]:
        head, plan, results = self.head(), files.read_json(self.folder / "plan.json"), self.results()
        return {
            **head,
            "id": self.id,
            "folder": str(self.folder),
            "osds": plan["osds"],
            "deviations": plan["deviations"] + head.get("deviations", []),
            "published": plan["published"],
            "advice": plan.get("advice", []),
            **{key: [each for each in results if each["kind"] == kind] for kind, key in KINDS.items()},
        }

    def _is_held(self) -> bool:
        """The conductor holds a lock for as long as it lives."""
        try:
            with (self.folder / ".lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False


class Recorder(Run):
    """A run that is being written."""

    def __init__(self, folder: Path, head: Mapping[str, Any], frozen: Mapping[str, Any]) -> None:
        """`frozen` holds the settings, inventory and plan, by the name of their file."""
        super().__init__(folder)
        folder.mkdir(parents=True)
        self._lock: IO[str] = (folder / ".lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._count = 0
        self._head: dict[str, Any] = {
            "format": FORMAT,
            "status": "running",
            "ended": None,
            "deviations": [],
            **head,
        }
        self.freeze(frozen)
        self.update()

    def freeze(self, frozen: Mapping[str, Any]) -> None:
        for name, data in frozen.items():
            files.write_json(self.folder / name, data)

    def update(self, **values: Any) -> None:
        self._head.update(values)
        files.write_json(self.folder / "run.json", self._head)

    def deviate(self, deviation: Mapping[str, str]) -> None:
        """Add a deviation that showed only while running."""
        if deviation not in self._head["deviations"]:
            self.update(deviations=[*self._head["deviations"], deviation])

    def add(self, result: Mapping[str, Any], raw: Mapping[str, str]) -> dict[str, Any]:
        """Store the tools' output, and then the result that follows from it."""
        self._count += 1
        stem = f"{self._count:07}-{_file_name(result['name'])}"
        paths = {f"raw/{stem}/{_file_name(name)}": text for name, text in raw.items()}
        for path, text in paths.items():
            files.write_text(self.folder / path, text)
        stored = {**result, "raw": list(paths)}
        files.write_json(self.folder / "results" / f"{stem}.json", stored)
        return stored

    def close(self, status: str, error: str | None = None) -> None:
        try:
            self.update(status=status, error=error, ended=time.time())
        finally:
            self._lock.close()


def new_id(runs: Path, ra: str, started: float) -> str:
    """The time in UTC and the RA, so that ids sort by age."""
    while any(runs.glob((stamp := time.strftime("%Y%m%d-%H%M%S", time.gmtime(started))) + "-*")):
        started += 1
    return f"{stamp}-{ra}"


def newest_first(runs: Path) -> Iterator[Run]:
    return (Run(path.parent) for path in sorted(runs.glob("*/run.json"), reverse=True))


def find(runs: Path, name: str) -> Run:
    """By id, by the start of one, by path, or `latest`."""
    if (Path(name) / "run.json").is_file():
        return Run(Path(name).resolve())
    known = list(newest_first(runs))
    if not known:
        raise CephraError(f"There are no runs in {runs}. `salt-run state.orchestrate orch.deploy` makes one.")
    matches = known[:1] if name == "latest" else [run for run in known if run.id.startswith(name)]
    if len(matches) != 1:
        raise CephraError(f"{len(matches) or 'No'} runs in {runs} start with {name!r}. `cephra runs` lists them.")
    return matches[0]
