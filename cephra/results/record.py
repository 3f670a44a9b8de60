"""The run folder, which is the record. docs/reference/runs.md describes its format."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import gzip
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from cephra import files
from cephra.english import counted
from cephra.errors import CephraError
from cephra.masking import masked_json
from cephra.node.ceph import releases
from cephra.results import iterations, ranking, reading
from cephra.results.folder import Baselines, Head, OfExperiment, Shown, StoredInventory, StoredPlan, StoredSettings
from cephra.results.types import Result
from cephra.results.validation import Record, checked, require

if TYPE_CHECKING:
    from cephra.results.samples import EvidenceRow

log = logging.getLogger(__name__)

FORMAT = 1
KINDS = {"ceph": "points", "drive": "drives", "network": "network", "osd": "osd_bench", "failure": "failures"}
"""Each kind of result, and its key in `cephra show --json`."""
SHORT_HEAD = (
    "format",
    "status",
    "error",
    "ra",
    "labels",
    "started",
    "resumed",
    "result_count",
    "stages",
    "measures",
    "spared",
)
"""The keys of `run.json` by which runs are listed and looked up."""
LONGEST_NAME = 120
Content = TypeVar("Content")
PREVIOUS, LABEL = "previous", "label:"
PROGRESS_LOG = "progress.log"
PROGRESS_STATUS = ".status"
PAGE, BASELINES, TUNED = "report.html", "baselines.json", "tuned.sls"
RESERVE = 32 * 2**20
"""Set aside in the run folder, so that a disk that fills up still takes the point at hand and the run's status."""


def file_name(text: str) -> str:
    """Make a name safe to be part of a file's name."""
    return re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII).strip("_")[:LONGEST_NAME]


def _ceph_version(head: Head) -> str | None:
    """Like 20.2.4; several with commas between. None for a run that has not seen a cluster."""
    said = cluster["versions"]["overall"] if (cluster := head.get("cluster")) else ()
    return ", ".join(map(str, sorted(set(filter(None, map(releases.version_in, said)))))) or head.get("ceph_version")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name

    def read(self, name: str, kind: type[Record]) -> Record:
        """One of the run's JSON files, held to its type."""
        return checked(self.stored(name), kind, self.folder / name)

    def stored(self, name: str) -> Any:
        """One of the files that describe the run. Those of the first release can have secrets in them."""
        return masked_json(reading.read_json(self.folder / name))

    def short_head(self) -> Head:
        """Only the keys of `SHORT_HEAD`. Looking for secrets in the others takes most of the time of `head`."""
        try:
            head = reading.read_part(self.folder / "run.json", Head)
        except CephraError:
            return self.head()  # whose error names the key
        short = {key: value for key, value in head.items() if key in SHORT_HEAD}
        return self._checked_head(masked_json(short))

    def head(self) -> Head:
        return self._checked_head(self.stored("run.json"))

    def _checked_head(self, stored: Any) -> Head:
        path = self.folder / "run.json"
        require(stored if isinstance(stored, dict) else {}, ("format", "status", "ra", "started"), path)
        if stored["format"] != FORMAT:
            raise CephraError(
                f"{self.folder} has format {stored['format']}, and this cephra reads {FORMAT}. Upgrade it"
            )
        head = checked(stored, Head, path)
        if head["status"] == "running" and not self.is_held():
            head["status"] = "interrupted"
        return head

    def plan(self, *needed: str) -> StoredPlan:
        require(plan := self.read("plan.json", StoredPlan), needed, self.folder / "plan.json")
        return plan

    def results(self) -> list[Result]:
        """In the order in which they were measured."""
        return list(self.each_result())

    def each_result(self) -> Iterator[Result]:
        return map(reading.read_result, self._result_files())

    def _result_files(self) -> list[Path]:
        return sorted((self.folder / "results").glob("[0-9]*.json"), key=lambda path: path.name)

    def evidence(self, result: Result) -> list[EvidenceRow]:
        """Empty for a result of an earlier release, or one that was measured in another run."""
        from cephra.results.samples import EvidenceRow, rows  # it loads the samplers, which `cephra runs` is spared

        path = self.folder / "evidence" / Path(result.get("evidence") or "none").name
        return [checked(line, EvidenceRow, path) for line in rows(path)]

    def damage(self, head: Head, results: Sequence[Result]) -> Head:
        """The keys that take the place of the head's, if the folder has lost results since they were stored."""
        if head["status"] == "running" or head.get("result_count") == len(results):
            return {}
        ids = {result.get("id") for result in results}
        named = [path.name for path in sorted(self.folder.glob("raw/[0-9]*")) if path.name not in ids]
        count = head.get("result_count", 0) - len(results)
        if "result_count" not in head and head["status"] == "complete":
            # A crash between a result's raw output and the result itself leaves the same trace.
            named = ([] if head.get("resumed") else named) or self._unmeasured(head, results)
            count = len(named)
        if count <= 0:
            return {}
        which = f" ({', '.join(named[:5])}{', ...' if len(named) > 5 else ''})" if named else ""
        lost = f"The run was {head['status']}, but its folder has lost {counted(count, 'result')}{which}."
        error = " ".join(filter(None, (head.get("error"), lost)))
        return {"status": "damaged" if head["status"] == "complete" else head["status"], "error": error}

    def _unmeasured(self, head: Head, results: Sequence[Result]) -> list[str]:
        """For a complete run of the first release, which did not count its results."""
        if not {"benchmark", "experiment"} & {*head.get("stages", ())}:
            return []
        plan = self.plan()
        found = {(each["name"], each.get("iteration", 1)) for each in results if each["valid"] or "no_io" in each}
        found |= {(each["name"], each["iteration"]) for each in head.get("spared", ())}
        names = [point["name"] for point in plan.get("points", ()) if not point.get("latency_limit")]
        return [name for name in names for n in range(plan.get("iterations", 1)) if (name, n + 1) not in found]

    def as_json(self) -> Shown:
        head, plan = self.head(), self.plan("osds", "deviations", "published")
        results = list(map(reading.read_whole_result, self._result_files()))
        head |= self.damage(head, results)
        is_running = head["status"] == "running"
        standing, retried = iterations.split([each for each in results if not (is_running and each.get("pending"))])
        searches = head.get("searches", [])
        answers = {search["answer"] for search in searches}
        steps = [each for each in standing if each.get("search") and each["valid"]]
        # A search's other steps would pass for results of its workload, though some are far over the limit.
        probes = {each["id"] for each in steps if each["name"] not in answers}
        kinds = iterations.grouped(
            (each for each in standing if each.get("id") not in probes),
            lambda r: "trial" if "trial" in r else r["kind"],
        )
        points = kinds.get("ceph", [])
        judged: OfExperiment = {"experiment": ranking.judge(plan["experiment"], points)} if "experiment" in plan else {}
        summary = iterations.summary(points, plan.get("advice", []))
        planned = {point["name"]: place for place, point in enumerate(plan.get("points", ()))}
        return {
            **head,
            **judged,
            "id": self.id,
            "folder": str(self.folder),
            "ceph_version": _ceph_version(head),
            "osds": plan["osds"],
            "deviations": plan["deviations"] + head.get("deviations", []),
            "published": plan["published"],
            "advice": plan.get("advice", []),
            "acceptance": head.get("acceptance", []),
            "findings": head.get("findings", []),
            "points": points,
            "drives": [each for each in kinds.get("drive", []) if not each.get("sync")],
            "sync_writes": [each for each in kinds.get("drive", []) if each.get("sync")],
            "network": [each for each in kinds.get("network", []) if not each.get("together")],
            "all_at_once": [each for each in kinds.get("network", []) if each.get("together")],
            "osd_bench": kinds.get("osd", []),
            "earlier_baselines": self._earlier_baselines(),
            "failures": kinds.get("failure", []),
            "searches": [{**s, "steps": [each for each in steps if each["search"] == s["name"]]} for s in searches],
            "spared": head.get("spared", []),
            "retried": [each for each in retried if "trial" not in each],
            "trials": kinds.get("trial", []) + [each for each in retried if "trial" in each],
            "summary": sorted(summary, key=lambda each: planned.get(each["name"], len(planned))),
        }

    def _earlier_baselines(self) -> Baselines:
        path = self.folder / BASELINES
        if not path.exists():
            return {}
        baselines = self.read(BASELINES, Baselines)
        for kind in ("drives", "network", "osd_bench"):
            if kind in baselines:
                baselines[kind] = [reading.ready_to_judge(result, path) for result in baselines[kind]]
        return baselines

    def require_sound(self) -> None:
        """Raise an error if a file of the run cannot be read, or if the run has lost results."""
        shown = self.as_json()
        if shown["status"] == "damaged":
            raise CephraError(shown["error"])
        self.read("settings.json", StoredSettings)
        self.read("inventory.json", StoredInventory)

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

    def __init__(self, folder: Path, head: Mapping[str, object], frozen: Mapping[str, object]) -> None:
        """`frozen` holds the settings, inventory and plan, by the name of their file. A run that exists goes on."""
        super().__init__(folder)
        resumed = (folder / "run.json").exists()
        folder.mkdir(parents=True, exist_ok=resumed)
        self._lock: IO[str] = (folder / ".lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._reserve = folder / ".reserve"
        self._full: str | None = None
        self._count = max((int(path.name[:7]) for path in folder.glob("r*/[0-9]*-*")), default=0)
        self._stored = len(self._result_files())
        self._head: dict[str, Any] = {"format": FORMAT, "deviations": []}
        self._head |= reading.read_json(folder / "run.json") if resumed else {}
        self._head |= {"status": "running", "error": None, "ended": None, **head}
        self.freeze(frozen)
        self.update()
        with self._reserve.open("wb") as reserve, contextlib.suppress(OSError):
            os.posix_fallocate(reserve.fileno(), 0, min(RESERVE, shutil.disk_usage(folder).free // 4))

    def noted(self, key: str) -> list[Any]:
        return list(self._head.get(key, []))

    def note(self, key: str, *values: object) -> None:
        """Add to a list in the head, once."""
        if new := [value for value in values if value not in self.noted(key)]:
            self.update(**{key: [*self.noted(key), *new]})

    def freeze(self, frozen: Mapping[str, object]) -> None:
        for name, data in frozen.items():
            self._write(files.write_json, name, masked_json(data))

    def update(self, **values: object) -> None:
        self._head.update(values)
        self._write(files.write_json, "run.json", masked_json(self._head))

    def deviate(self, deviation: Mapping[str, str]) -> None:
        """Add a deviation that showed only while running."""
        self.note("deviations", deviation)

    def add(self, result: Result, raw: Mapping[str, str]) -> Result:
        """Store the tools' output, and then the result that follows from it."""
        self._count += 1
        stem = f"{self._count:07}-{file_name(result['name'])}"
        paths = {f"raw/{stem}/{file_name(name)}": text for name, text in raw.items()}
        for path, text in paths.items():
            self._write(files.write_text, path, text)
        stored = self.amend({**result, "id": stem, "raw": list(paths)})
        self._stored += 1
        return stored

    def amend(self, stored: Result) -> Result:
        self._write(files.write_json, f"results/{stored['id']}.json", stored)
        return stored

    def add_samples(self, name: str, samples: Sequence[Mapping[str, object]]) -> None:
        lines = "".join(json.dumps(sample, separators=(",", ":")) + "\n" for sample in samples)
        self._write(files.append, name, gzip.compress(lines.encode(), 3))

    def require_room(self) -> None:
        if self._full:
            raise OSError(errno.ENOSPC, self._full, str(self.folder))

    def close(self, status: str, error: str | None = None) -> None:
        try:
            self._reserve.unlink(missing_ok=True)
            self.update(status=status, error=error, ended=time.time(), result_count=self._stored)
        finally:
            self._lock.close()

    def _write(self, write: Callable[[Path, Content], None], name: str, data: Content) -> None:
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
    """A folder that has results but has lost its `run.json` counts too, so that its damage is seen."""
    folders = sorted(runs.glob("*"), key=lambda folder: folder.name, reverse=True)
    return (Run(folder) for folder in folders if _is_run(folder))


def _is_run(folder: Path) -> bool:
    try:
        return (folder / "run.json").exists() or (folder / "results").is_dir()
    except PermissionError:  # such as lost+found
        return False


def running(runs: Path) -> Run | None:
    return next((run for run in newest_first(runs) if run.is_held()), None)


def find(runs: Path, name: str, judged: Run | None = None) -> Run:
    """By id, by the start of one, by path, or as `latest`, `previous` or `label:KEY=VALUE`.

    The last two skip damaged runs, and log a warning for each. For a run that is `judged` against the one found, they
    name only other runs, and complete ones. `latest` skips nothing: an older run must not be judged in its place.
    """
    if (Path(name) / "run.json").is_file():
        return Run(Path(name).resolve())
    known = list(newest_first(runs))
    if not known:
        raise CephraError(f"There are no runs in {runs}. `salt-run state.orchestrate orch.deploy` makes one.")
    word = name.strip().lower()
    if word == PREVIOUS:
        return _previous(runs, known, judged or known[0])
    if word.startswith(LABEL):
        return _with_label(runs, known, name.strip(), judged)
    matches = known[:1] if word == "latest" else [run for run in known if run.id.startswith(name)]
    if len(matches) != 1:
        raise CephraError(f"{len(matches) or 'No'} runs in {runs} start with {name!r}. `cephra runs` lists them.")
    return matches[0]


def heads(runs: Path) -> Iterator[tuple[Run, Head]]:
    """Of the runs that can be read, newest first."""
    for run in newest_first(runs):
        with contextlib.suppress(CephraError):
            yield run, run.head()


def parse_labels(labels: Sequence[str]) -> set[tuple[str, str]]:
    """Split labels that are written as KEY=VALUE."""
    wanted = set()
    for label in labels:
        key, _, value = (part.strip() for part in label.partition("="))
        if not key or not value:
            raise CephraError(f"The label {label!r} should be KEY=VALUE, like firmware=E2MU200.")
        wanted.add((key, value))
    return wanted


def has_labels(head: Head, wanted: set[tuple[str, str]]) -> bool:
    return wanted <= head.get("labels", {}).items()


def kind_of(head: Head) -> tuple[str, list[str], bool]:
    """The same for runs that can be set side by side: one RA, and one last measuring step."""
    return head["ra"], head.get("measures", [])[-1:], "accept" in head.get("stages", ())


def _previous(runs: Path, known: Sequence[Run], later: Run) -> Run:
    try:
        kind = kind_of(later.short_head())
    except (CephraError, OSError) as error:
        log.warning("cephra: `previous` may be of another kind than run %s, which cannot be read: %s", later.id, error)
        kind = None

    def fits(head: Head) -> bool:
        return head["status"] == "complete" and kind in (None, kind_of(head))

    found = _first_sound([run for run in known if run.id < later.id], fits)
    if found is None:
        raise CephraError(f"No complete run like {later.id} came before it in {runs}. `cephra runs` lists them.")
    return found


def _with_label(runs: Path, known: Sequence[Run], name: str, judged: Run | None) -> Run:
    wanted = parse_labels([name[len(LABEL) :]])

    def fits(head: Head) -> bool:
        return has_labels(head, wanted) and (judged is None or head["status"] == "complete")

    found = _first_sound([run for run in known if judged is None or run.id != judged.id], fits)
    if found is None:
        which = "other complete run" if judged else "run"
        raise CephraError(f"No {which} in {runs} has the {name}. `cephra runs` lists the labels.")
    return found


def _first_sound(candidates: Sequence[Run], fits: Callable[[Head], bool]) -> Run | None:
    """The first run whose head fits and that is not damaged. Logs a warning for each damaged run that it skips."""
    for run in candidates:
        try:
            if fits(run.short_head()):
                run.require_sound()
                return run
        except (CephraError, OSError) as error:
            log.warning("cephra: skipped run %s: %s", run.id, error)
    return None
