"""Works through the Ceph points that a run still lacks, and tries the invalid ones again."""

from __future__ import annotations

import collections
import math
import time
from collections.abc import Mapping

from cephra.errors import CephraError, Problems
from cephra.master.background_job import BackgroundJob
from cephra.master.bus import Event
from cephra.model.point import Point
from cephra.plan.build import OVERHEAD_S
from cephra.results import figures
from cephra.run.cluster.consent import LoadStopped
from cephra.run.measure import measuring
from cephra.run.measure.attempt import Attempt
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import Shortener, Task
from cephra.run.session import Session
from cephra.run.signals import Interrupted

POLLING_S = 0.1
"""A state of the cluster is read a moment before the time that it bears."""
LOST_IN_A_ROW = 3
"""So many given up one after the other have a cause that the next would meet too."""


class Sweep:
    def __init__(
        self,
        session: Session,
        conditions: Conditions,
        todo: list[Task],
        labels: Mapping[str, object] = {},
        sparing: bool = False,
    ) -> None:
        """If `sparing`, a point's remaining iterations are left out once `until_steady` allows it."""
        assert session.recorder
        self.lost: list[str] = []
        """Why each point that was given up is invalid."""
        self._session, self._conditions, self._labels = session, conditions, labels
        earlier = session.recorder.each_result() if any(point.until_steady for point, _ in todo) else ()
        self._shortener, self._sparing = Shortener(earlier, labels.get("variant")), sparing
        self._spared: dict[str, list[Task]] = {}
        self._todo = collections.deque(self._shortener.ordered(todo))
        self._pending: collections.deque[Attempt] = collections.deque()
        self._tries: collections.Counter[Task] = collections.Counter()
        self._lost_in_a_row = 0
        self._shaken = False
        self._flush: BackgroundJob | None = None
        """It shortens the wait for Ceph's counters. If it fails, they come in their own time."""
        self.later_s = 0.0
        """The estimate for what the step measures after this sweep."""

    def run(self) -> None:
        with self._session.fleet.serving(self):
            try:
                self._work()
            except (CephraError, OSError, Interrupted):
                self._await_verdicts()  # some seconds, for points that took minutes
                raise

    def _work(self) -> None:
        session = self._session
        assert session.recorder
        while self._todo or self._pending:
            session.recorder.require_room()
            if self._todo and time.time() + self._todo[0][0].seconds + OVERHEAD_S > session.deadline:
                self.lost.append(f"{self._name(self._todo.popleft())}: there was no time left for it")
                continue
            if self._lost_in_a_row >= LOST_IN_A_ROW and not session.is_accepting:
                raise Problems([*self.lost, f"{len(self._todo)} measurements were not tried after that"])
            if self._shaken:
                self._shaken = False
                measuring.recover(session)
                self._conditions.recheck()
            # A point that turns out invalid should find its objects still there.
            if self._pending and (not self._todo or self._conditions.data.would_lose_objects(self._todo[0][0])):
                self._await_verdicts()
            elif self._sparing and self._shortener.agree((task := self._todo[0])[0]) and task not in self._tries:
                self._spare(task[0], [*self._spared.get(task[0].name, ()), self._todo.popleft()])
            else:
                session.progress.expect(self.later_s + sum(point.seconds + OVERHEAD_S for point, _ in self._todo))
                self._attempt(self._todo.popleft())

    def hear(self, event: Event) -> None:
        self._conditions.sameness.hear(event)
        if self._flush:
            self._flush.hear(event)
            if self._flush.answer:
                self._flush = None
                for attempt in self._pending:
                    attempt.reported_at = time.time() + POLLING_S

    def tick(self) -> None:
        self._conditions.sameness.tick()
        while self._pending and self._pending[0].is_due():
            attempt = self._pending.popleft()
            attempt.conclude()
            self._shortener.learn(attempt.result)
            if attempt.result["valid"]:
                self._lost_in_a_row = 0
                said = figures.line(attempt.result) + figures.remarks(attempt.result)
                self._session.progress.line(f"{self._name((attempt.point, attempt.iteration))}: {said}")
            else:
                self._failed((attempt.point, attempt.iteration), attempt.result["problems"])

    def _await_verdicts(self) -> None:
        if not self._pending:
            return
        session, survey = self._session, self._session.survey
        session.progress.doing("waiting for Ceph's counters")
        arguments = {"fsid": survey.fsid, "osds": survey.measured_osds}
        self._flush = BackgroundJob(session.fleet, survey.admin, "cephra_cluster.flush_stats", arguments, math.inf)
        self._conditions.sameness.hurry()
        try:
            session.fleet.wait(lambda: "pending" if self._pending else None, math.inf)
        except CephraError:
            self._shaken = True
        finally:
            self._flush = None

    def _attempt(self, task: Task) -> None:
        self._tries[task] += 1
        try:
            attempt = Attempt(
                self._session, self._conditions, *task, self._tries[task], self._labels, self._shortener.watch(task[0])
            )
        except LoadStopped:
            raise
        except measuring.Hopeless as error:
            raise Problems([*self.lost, str(error)]) from None
        except CephraError as error:
            # Nothing was measured, so the cause lies with all points alike.
            if self._tries[task] > self._session.plan.settings.run.retries:
                raise
            self._failed(task, [str(error)])
            return
        if attempt.result["valid"]:
            self._pending.append(attempt)
            self._shortener.learn(attempt.result)
        else:
            self._failed(task, attempt.result["problems"])

    def _failed(self, task: Task, problems: list[str]) -> None:
        name, again = self._name(task), self._tries[task] <= self._session.plan.settings.run.retries
        fate = "is tried again" if again else "is given up"
        self._session.progress.line(f"{name} is invalid, and {fate}: {'; '.join(problems)}", "yellow")
        # What was left out may have been so on the strength of this one.
        if spared := self._spared.get(task[0].name):
            self._todo.extendleft(reversed(spared))
            self._spare(task[0], [])
        if again:
            self._todo.appendleft(task)
        else:
            self.lost += [f"{name}: {problem}" for problem in problems]
            self._lost_in_a_row += 1
        self._shaken = True

    def _spare(self, point: Point, tasks: list[Task]) -> None:
        recorder = self._session.recorder
        assert recorder
        self._spared[point.name] = tasks
        others = [each for each in recorder.noted("spared") if each["name"] != point.name]
        recorder.update(spared=[*others, *({"name": point.name, "iteration": number} for _, number in tasks)])

    def _name(self, task: Task) -> str:
        return task[0].name + (f" #{task[1]}" if self._session.plan.settings.benchmark.iterations > 1 else "")
