"""One orchestration from its first step to its last: what the steps share, and what ends with them."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cephra import masking
from cephra.errors import CephraError
from cephra.master.bus import MasterGone, master_life
from cephra.master.fleet import Fleet
from cephra.master.frozen import Frozen
from cephra.master.store import Store
from cephra.metrics import grafana
from cephra.metrics.relay import Relay
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.results import record
from cephra.results.logo import Logo
from cephra.results.samples import StepEnd
from cephra.results.types import Result
from cephra.run import restore, resume
from cephra.run.cluster import surveying
from cephra.run.debug_log import DebugLog
from cephra.run.live_page import LivePage
from cephra.run.measure.start_delay import StartDelay
from cephra.run.progress import Progress
from cephra.run.sampling.reporter import Reporter
from cephra.run.sampling.telemetry import Telemetry
from cephra.run.signals import Interrupted, Signals
from cephra.run.steps import BUILDING, CHECKING, MEASURING, STEP_S, WITHOUT_PLAN_S, Outcome, Step, estimate

__all__ = ["MEASURING", "Outcome", "Session", "Step"]


class Session:
    # `check` sets these, and every other step but the report comes after it.
    fleet: Fleet
    fsid: str
    resolved: Resolved
    plan: Plan
    survey: Survey

    def __init__(self, opts: Mapping[str, Any], steps: Sequence[Step], pillar: Mapping[str, Any], test: bool) -> None:
        self.opts, self.steps, self.pillar, self.test = opts, list(steps), pillar, test
        # With --out=json and the like, standard output is for Salt's return alone.
        self.progress = Progress(sys.stdout if opts.get("output") == "cephra" else sys.stderr)
        self.step = self.steps[0]
        self.started = time.time()
        self.run_id = ""
        self.reporter: Reporter | None = None
        self.recorder: record.Recorder | None = None
        self.telemetry: Telemetry | None = None
        """While a step measures."""
        self.before_each_load: Callable[[], None] | None = None
        """While a baseline is measured. It raises if the cluster's health has worsened."""
        self.lead = StartDelay()
        self.warnings: list[str] = []
        """Of the current step, shown however it ends."""
        self.nodes_changed = False
        """Since the last survey."""
        self.would_restart = False
        """In a dry run: an option would change that takes a restart of the OSDs."""
        self.variant: str | None = None
        """Of an experiment: the one whose settings are in force."""
        self.deadline = math.inf
        """No point begins that would end later."""
        self.logo: Logo | None = None
        self._failed = self._sealed = self._acted = self._is_empty = False
        self._resumed: record.Run | None = None
        self._page: LivePage | None = None
        self._frozen: Frozen | None = None
        self._secrets: set[str] = set()
        self._signals = Signals()
        self._log = DebugLog()
        self._resources = contextlib.ExitStack()

    @property
    def store(self) -> Store:
        return Store(self.opts)

    @property
    def runs(self) -> Path:
        return Path(self.opts["cephra.runs"])

    def has(self, action: str) -> bool:
        return any(step.action == action for step in self.steps)

    @property
    def is_accepting(self) -> bool:
        return self.has("cephra.fit_budget")

    def must_check(self, action: str) -> bool:
        """Whether what would stop that step stops this command. The check alone answers for all."""
        return self.has(action) or self._only_checks

    @property
    def _only_checks(self) -> bool:
        return all(step.action == "cephra.check" for step in self.steps)

    @property
    def measures(self) -> list[str]:
        return [action for action in MEASURING if self.has(action)]

    def use(self, resolved: Resolved, variant: str | None = None) -> None:
        """These settings hold from now on, also on the minions, whatever becomes of the site's files."""
        self.resolved, self.variant = resolved, variant
        self._secrets |= masking.secrets_in(resolved.settings.model_dump(mode="json"))
        if self._frozen:
            self._frozen.hold(resolved)

    def connect(self, settings: Settings, ra: str, locate: Callable[[], str | None] = lambda: None) -> list[str]:
        """Take the cluster's lock, undo what a crash left, and reach the master and InfluxDB. Returns warnings.

        `locate` gives the fsid, if the cluster is not the one that this master builds.
        """
        warnings = self.take_over()
        self.fsid = locate() or self.store.identity().fsid
        self._resumed = resume.unfinished(self.runs, self.fsid, self.measures, settings)
        if self._resumed:
            self.progress.line(f"{'would resume' if self.test else 'resuming'} run {self._resumed.id}")
        if self.test:
            return warnings
        self.run_id = self._resumed.id if self._resumed else record.new_id(self.runs, ra, self.started)
        self.reporter = Reporter(
            self.fleet,
            Relay(self.store.folder),
            settings.influxdb,
            self.run_id,
            ra,
            self.runs,
            functools.partial(self.progress.line, style="yellow"),
        )
        self.fleet.watchers.append(self.reporter)
        warnings += self.reporter.connect()
        self.reporter.step(self.step.stage, self.step.title, self.started)
        return warnings

    def take_over(self) -> list[str]:
        """The part of `connect` that needs no settings."""
        if hasattr(self, "fleet"):
            return []
        self._resources.enter_context(self.store.lock())
        self._resources.enter_context(self._signals.caught())
        self._resources.enter_context(self._log)
        only_looks = self.test or self._only_checks
        self._frozen = self._resources.enter_context(contextlib.closing(Frozen(self.store.folder, only_looks)))
        if hasattr(self, "resolved"):
            self._frozen.hold(self.resolved)
        self.fleet = self._resources.enter_context(contextlib.closing(Fleet(self.opts, self._signals.check)))
        (relay := Relay(self.store.folder)).make_key()
        self.fleet.key_of, self.fleet.secrets = functools.cache(relay.key_of), self._secrets
        restore.withdraw(self.fleet, self.store)
        if self.test or not self.store.journal.of_tests():
            return []
        self.progress.doing("undoing what an earlier run left")
        surveying.greet(self.fleet, self.store.journal.minions(), [])
        return restore.restore(self.fleet, self.store)

    def on_admin(self, function: str, deadline: float = 600, **arguments: object) -> Any:
        """The answer of a function of `cephra_cluster`."""
        admin = self.survey.admin
        return self.fleet.call([admin], f"cephra_cluster.{function}", deadline, fsid=self.survey.fsid, **arguments)[
            admin
        ]

    def adopt(self, plan: Plan, survey: Survey) -> None:
        """Take up a checked plan, and record it if this orchestration measures anything."""
        self.plan, self.survey, self.nodes_changed = plan, survey, False
        if self._sealed:
            return
        if self._resumed and not self.recorder:
            resume.require_same_hardware(self._resumed, survey)
        if self.test or not self.measures:
            return
        frozen = {
            "settings.json": getattr(self, "resolved", plan).settings.model_dump(mode="json"),
            "inventory.json": {"roles": survey.members, "hosts": survey.inventory, "cluster": survey.cluster},
            "plan.json": plan.as_json(),
        }
        if self.recorder:
            self.recorder.freeze(frozen)
        else:
            self._open_run(frozen)
        if self.recorder and survey.ceph and survey.ceph["source"] == "cluster":
            self.recorder.update(ceph_version=survey.ceph["version"])

    def seal(self) -> None:
        """The run keeps the plan that it has, whichever is adopted later."""
        self._sealed = True

    def _open_run(self, frozen: Mapping[str, object]) -> None:
        assert self.reporter
        plan, lab = self.plan, bool(self.opts.get("cephra.lab"))
        head = {} if self._resumed else {"ra": plan.ra, "started": self.started, "fsid": self.survey.fsid, "lab": lab}
        self.recorder = record.Recorder(self.runs / self.run_id, {**head, "labels": plan.settings.run.labels}, frozen)
        if self.logo:
            self.logo.keep(self.recorder.folder)
        self._log.folder = self.recorder.folder
        self.recorder.note("stages", *dict.fromkeys(step.stage for step in self.steps))
        self.recorder.note("measures", *self.measures)
        self.progress.mirror(self.recorder.folder)
        self.reporter.published = plan.published
        self._page = self._resources.enter_context(contextlib.closing(LivePage(self.recorder.folder)))
        self.progress.line(f"live page: {self.recorder.folder / record.PAGE}")
        if link := self.dashboard():
            self.progress.line(f"Grafana: {link}")
        if self._resumed:
            self.recorder.note("resumed", self.started)
            self.reporter.resume(self.recorder.each_result())

    def dashboard(self, until: float | None = None) -> str | None:
        """The link to this run in Grafana."""
        url = self.plan.settings.grafana.url or self.opts.get("cephra.grafana")
        started = self._resumed.head()["started"] if self._resumed else self.started
        return grafana.link(url, self.run_id, started, until) if url else None

    def keep(self, *results: tuple[Result, Mapping[str, str]]) -> list[Result]:
        """Store results, each with its raw output, and then send them on."""
        assert self.recorder and self.reporter
        stored = [self.recorder.add(result, raw) for result, raw in results]
        self.reporter.results(stored)
        return stored

    def finish_run(self) -> record.Run | None:
        run, self.recorder = self.recorder, None
        if self._page:
            self._page.stop()
        if run:
            run.close("complete")
        return run

    def perform(self, step: Step, work: Callable[[Session], Outcome]) -> dict[str, object]:
        """Do one step, and answer as a state does."""
        ret: dict[str, object] = {"name": step.title, "result": False, "changes": {}, "stage": step.stage}
        if self._failed:
            return {**ret, "comment": "Not run, as an earlier step failed", "skipped": True}
        self.step, began = step, time.time()
        label = "" if step.title == step.stage else f"{step.title}: "
        later = self.steps[self.steps.index(step) + 1 :]
        seconds = [0 if self.test else self._estimate(each) for each in (step, *later)]
        self.progress.begin(step.stage, step.title, seconds[0], sum(seconds[1:]))
        try:
            if self.reporter:
                self.reporter.step(
                    step.stage, step.title, began, progress=self.progress.now() if self.measures else None
                )
            outcome = self._work(work)
        except (CephraError, OSError, Interrupted) as error:
            return {**ret, **self._fail(began, label, error)}
        except BaseException as error:
            ending = ("failed", repr(error)) if isinstance(error, Exception) else ("interrupted", "Stopped by a signal")
            self._end_step(began, *ending)
            raise
        outcome.warnings = list(dict.fromkeys(map(self.masked, outcome.warnings + self.warnings)))
        self._acted |= bool(outcome.changes)
        if not outcome.quiet:
            self.progress.line(f"{label}{outcome.comment}", "green" if outcome.changes else "")
        outcome.warnings += self._end_step(began, None if later else "complete")
        return {
            **ret,
            "result": None if self.test and outcome.changes else not outcome.failure,
            **(
                {"failure": outcome.failure, "error": self._error("missed", outcome.failure)} if outcome.failure else {}
            ),
            **({"estimate_s": outcome.estimate_s or self._estimate(step)} if self.test else {}),
            "changes": outcome.changes,
            "comment": "\n".join([outcome.comment, *outcome.details]),
            **({"warnings": outcome.warnings} if outcome.warnings else {}),
        }

    def _fail(self, began: float, label: str, error: Exception) -> dict[str, object]:
        status = "interrupted" if isinstance(error, Interrupted | MasterGone) else "failed"
        said = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        said, self.warnings = self.masked(said), list(map(self.masked, self.warnings))
        self.progress.line(f"{label}{status}", "red")
        self.warnings += self._end_step(began, status, said)
        if status == "failed" and self.recorder and (self._is_empty or self._was_refused(self.recorder.folder)):
            shutil.rmtree(self.recorder.folder, ignore_errors=True)
            self.recorder = None
        cause = self._error(status, said)
        said += f"\nThe run so far is in {self.recorder.folder}. The same command goes on." if self.recorder else ""
        if hasattr(self, "fleet") and self.opts.get("__cli") == "salt-run" and master_life(self.opts) is None:
            _leave(*(f"Warning: {line}" for line in self.warnings), f"{self.step.stage} failed: {said}")
        return {"comment": said, "error": cause, **({"warnings": self.warnings} if self.warnings else {})}

    def _error(self, status: str, cause: str) -> dict[str, str | None]:
        """For scripts. Only the step that fails an orchestration has it."""
        run = self.run_id if self.run_id and (self.runs / self.run_id).is_dir() else None
        return {"status": status, "stage": self.step.stage, "step": self.step.title, "cause": cause, "run": run}

    def _was_refused(self, folder: Path) -> bool:
        """Whether a new run ended at a check, with nothing changed or measured. A failed state's run keeps its log."""
        begun = self._resumed or self._acted or any((folder / name).exists() for name in ("results", "raw", "samples"))
        return not begun and self.step.action in (*CHECKING, *MEASURING)

    def masked(self, message: str) -> str:
        return masking.masked_text(message, self._secrets)

    def _work(self, work: Callable[[Session], Outcome]) -> Outcome:
        self.warnings = []
        self._signals.check()
        if self.recorder and self.step.action in self.recorder.noted("measured"):
            return Outcome("measured before the run was resumed")
        if self.step.action in BUILDING and self.resolved.settings.is_existing:
            return Outcome("the cluster is there already", quiet=True)
        outcome = work(self)
        if self.recorder and self.step.action in MEASURING:
            self.recorder.note("measured", self.step.action)
            if self.step.action == self.measures[-1]:
                self._require_results(self.recorder, outcome)
        return outcome

    def _require_results(self, recorder: record.Recorder, outcome: Outcome) -> None:
        """After the last measuring step. A run without a single result is removed, or it would become `latest`."""
        if not any(recorder.each_result()):
            self._is_empty = True
            raise CephraError(f"Nothing was measured, so no run is kept: {outcome.comment}")

    def _end_step(self, began: float, status: str | None, error: str | None = None) -> list[str]:
        """With a `status`, the session ends too. Returns warnings."""
        self._failed = error is not None
        self.progress.end()
        if self.reporter:
            end = StepEnd(ok=not self._failed, seconds=time.time() - began)
            last: dict[str, str | float] | None = None
            if status and self._page:
                last = {"doing": status, "left_s": 0, **({} if error else {"done": 1})}
            self.reporter.step(self.step.stage, self.step.title, time.time(), end, last)
        if not status:
            return []
        with self._resources:
            # On a full disk the run stays marked as running, which reads as interrupted.
            with contextlib.suppress(OSError):
                if self.recorder:
                    restore.record_what_is_left(self.recorder, self.store)
                    self.recorder.close(status, error)
            warnings = self.reporter.confirm() if self.reporter else []
        return warnings + (self._page.warnings() if self._page else [])

    def _estimate(self, step: Step) -> float:
        if hasattr(self, "plan"):
            return estimate(step, self.plan, self.survey)
        return WITHOUT_PLAN_S.get(step.action, STEP_S)


def _leave(*lines: str) -> None:
    """Without a master, Salt would end in a traceback where it should show the outcome."""
    with contextlib.suppress(OSError):
        print("", *lines, sep="\n", file=sys.stderr, flush=True)
    os._exit(1)
