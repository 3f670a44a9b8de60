"""The run folder, which is the record. docs/runs.md describes its format."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import gzip
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from cephra import files
from cephra.errors import CephraError
from cephra.run import iterations, ranking

FORMAT = 1
KINDS = {"ceph": "points", "drive": "drives", "network": "network", "failure": "failures"}
"""Each kind of result, and its key in `cephra show --json`."""
PAGE = "report.html"
RESERVE = 32 * 2**20
"""Set aside in the run folder, so that a disk that fills up still takes the point at hand and the run's status."""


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
        if head["status"] == "running" and not self.is_held():
            head["status"] = "interrupted"
        return head

    def results(self) -> list[dict[str, Any]]:
        """In the order in which they were measured."""
        return list(self.each_result())

    def each_result(self) -> Iterator[dict[str, Any]]:
        return map(files.read_json, sorted((self.folder / "results").glob("[0-9]*.json")))

    def as_json(self) -> dict[str, Any]:
        head, plan, results = self.head(), files.read_json(self.folder / "plan.json"), self.results()
        standing, retried = iterations.split(results)
        searches = head.get("searches", [])
        answers = {search["answer"] for search in searches}
        steps = [each for each in standing if each.get("search") and each["valid"]]
        # A search's other steps would pass for results of its workload, though some are far over the limit.
        probes = {each["id"] for each in steps if each["name"] not in answers}
        standing = [each for each in standing if each.get("id") not in probes]
        points = [each for each in standing if each["kind"] == "ceph"]
        return {
            **head,
            **({"experiment": ranking.judge(plan["experiment"], points)} if "experiment" in plan else {}),
            "id": self.id,
            "folder": str(self.folder),
            "osds": plan["osds"],
            "deviations": plan["deviations"] + head.get("deviations", []),
            "published": plan["published"],
            "advice": plan.get("advice", []),
            "acceptance": head.get("acceptance", []),
            "findings": head.get("findings", []),
            **{key: [each for each in standing if each["kind"] == kind] for kind, key in KINDS.items()},
            "searches": [{**s, "steps": [each for each in steps if each["search"] == s["name"]]} for s in searches],
            "spared": head.get("spared", []),
            "retried": retried,
            "summary": iterations.summary(points),
        }

    def is_held(self) -> bool:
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
        """`frozen` holds the settings, inventory and plan, by the name of their file. A run that exists goes on."""
        super().__init__(folder)
        resumed = (folder / "run.json").exists()
        folder.mkdir(parents=True, exist_ok=resumed)
        self._lock: IO[str] = (folder / ".lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._reserve = folder / ".reserve"
        self._full: str | None = None
        self._count = max((int(path.name[:7]) for path in folder.glob("r*/[0-9]*-*")), default=0)
        self._head: dict[str, Any] = {"format": FORMAT, "deviations": []}
        self._head |= files.read_json(folder / "run.json") if resumed else {}
        self._head |= {"status": "running", "error": None, "ended": None, **head}
        self.freeze(frozen)
        self.update()
        with self._reserve.open("wb") as reserve, contextlib.suppress(OSError):
            os.posix_fallocate(reserve.fileno(), 0, min(RESERVE, shutil.disk_usage(folder).free // 4))

    def noted(self, key: str) -> list[Any]:
        return list(self._head.get(key, []))

    def note(self, key: str, *values: Any) -> None:
        """Add to a list in the head, once."""
        if new := [value for value in values if value not in self.noted(key)]:
            self.update(**{key: [*self.noted(key), *new]})

    def freeze(self, frozen: Mapping[str, Any]) -> None:
        for name, data in frozen.items():
            self._write(files.write_json, name, data)

    def update(self, **values: Any) -> None:
        self._head.update(values)
        self._write(files.write_json, "run.json", self._head)

    def deviate(self, deviation: Mapping[str, str]) -> None:
        """Add a deviation that showed only while running."""
        self.note("deviations", deviation)

    def add(self, result: Mapping[str, Any], raw: Mapping[str, str]) -> dict[str, Any]:
        """Store the tools' output, and then the result that follows from it."""
        self._count += 1
        stem = f"{self._count:07}-{_file_name(result['name'])}"
        paths = {f"raw/{stem}/{_file_name(name)}": text for name, text in raw.items()}
        for path, text in paths.items():
            self._write(files.write_text, path, text)
        return self.amend({**result, "id": stem, "raw": list(paths)})

    def amend(self, stored: dict[str, Any]) -> dict[str, Any]:
        self._write(files.write_json, f"results/{stored['id']}.json", stored)
        return stored

    def add_samples(self, name: str, samples: Sequence[Mapping[str, Any]]) -> None:
        lines = "".join(json.dumps(sample, separators=(",", ":")) + "\n" for sample in samples)
        self._write(files.append, name, gzip.compress(lines.encode(), 3))

    def require_room(self) -> None:
        if self._full:
            raise OSError(errno.ENOSPC, self._full, str(self.folder))

    def close(self, status: str, error: str | None = None) -> None:
        try:
            self._reserve.unlink(missing_ok=True)
            self.update(status=status, error=error, ended=time.time())
        finally:
            self._lock.close()

    def _write(self, write: Callable[[Path, Any], None], name: str, data: Any) -> None:
        try:
            write(self.folder / name, data)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self._reserve.exists():
                raise OSError(error.errno, error.strerror, str(self.folder / name)) from None
            self._reserve.unlink()
            self._full = error.strerror
            self._write(write, name, data)


def new_id(runs: Path, ra: str, started: float) -> str:
    """The time in UTC and the RA, so that ids sort by age."""
    while any(runs.glob((stamp := time.strftime("%Y%m%d-%H%M%S", time.gmtime(started))) + "-*")):
        started += 1
    return f"{stamp}-{ra}"


def newest_first(runs: Path) -> Iterator[Run]:
    return (Run(path.parent) for path in sorted(runs.glob("*/run.json"), reverse=True))


def running(runs: Path) -> Run | None:
    return next((run for run in newest_first(runs) if run.is_held()), None)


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
