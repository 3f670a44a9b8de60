"""Keeps an observer running on every host during a measuring step, and takes in what they send."""

from __future__ import annotations

import collections
import math
import time
import uuid
from collections.abc import Callable, Mapping

from cephra import signing
from cephra.errors import Problems
from cephra.master.bus import Event
from cephra.master.fleet import Fleet
from cephra.node.bench.usage import Usage
from cephra.node.ceph.counters import ClusterState
from cephra.node.evidence.types import Evidence
from cephra.results.recorder import Recorder
from cephra.results.samples import EvidenceRow, Row
from cephra.run.sampling.clocks import Clocks
from cephra.run.sampling.reporter import Reporter
from cephra.run.sampling.window import Window

LEASES = 3
"""Hosts end their load when the conductor has been silent for so many times the fleet's patience."""
RENEWAL = 0.46
"""Of a lease, so that one renewal may be lost."""
LONGEST_GAP = 120
HISTORY_S = 60
SMALL_HOST, BATCH_S = 4, 3
"""On hosts with no more CPU threads, Salt's work for each event would show in the figures. So they send batches."""
STRAGGLER_S = 0.5
"""How long the samples of a second wait for those of the last host."""


class Telemetry:
    def __init__(
        self,
        fleet: Fleet,
        recorder: Recorder,
        reporter: Reporter,
        watched: Mapping[str, object],
        progress: Callable[[], Mapping[str, str | float]] = dict,
        batch_s: int = 1,
    ) -> None:
        """`watched` is the argument of `cephra_load.observe`."""
        self.lease_s, self.batch_s = LEASES * fleet.patience, batch_s
        self.clocks = Clocks()
        self.latest: dict[str, collections.deque[Usage]] = {h: collections.deque(maxlen=2) for h in watched}
        self.cluster: collections.deque[ClusterState] = collections.deque()
        """The cluster's state each second, back to before the last measurements."""
        self.cluster_error = ""
        self._fleet, self._recorder, self._reporter, self._watched = fleet, recorder, reporter, watched
        self.keys = {host: reporter.key_of(host) for host in watched}
        self._progress = progress
        self._token = uuid.uuid4().hex
        self._heard = dict.fromkeys(watched, 0.0)
        self._missing: dict[str, set[int]] = {}
        self._asked: dict[str, set[int]] = {}
        """The seconds that were skipped: not yet asked for again, and asked for at the last renewal."""
        self._corrections: dict[str, float] = {}
        self._windows = collections.deque([Window(time.time(), 0, 0)])
        self._unwritten: dict[str, list[Row | EvidenceRow]] = {}
        self._flushed = self._renewed = time.time()
        self._awaited = set(watched)
        """The hosts whose samples the next flush waits for."""

    def silent(self, seconds: float) -> list[str]:
        return [host for host, when in self._heard.items() if time.time() - when > seconds]

    def revive(self) -> None:
        """Start an observer wherever none is heard, and wait for its first sample."""
        if not (hosts := self.silent(3)):
            return
        asked, own = time.time(), {host: self._watched[host] for host in hosts}
        self._fleet.publish(hosts, "cephra_load.observe", watched=own, token=self._token, lease_s=self.lease_s)
        waited = 2 * self._fleet.patience
        if mute := self._fleet.wait(lambda: ", ".join(host for host in hosts if self._heard[host] < asked), waited):
            raise Problems([f"{mute}: no samples of the host's use arrive; is its salt-minion running?"])

    def open(self, start: float, ramp_s: float, runtime_s: float) -> Window:
        self._corrections = self.clocks.corrections()
        self._windows.append(Window(start, start + ramp_s, start + ramp_s + runtime_s, self._watched))
        return self._windows[-1]

    def live(self, stage: str, point: str, rates: Row, at: float) -> None:
        self._store({"time": at, "stage": stage, "point": point, **rates}, at)

    @property
    def hosts(self) -> list[str]:
        return list(self._watched)

    def keep_evidence(self, window: Window, host: str, part: Evidence) -> None:
        row: EvidenceRow = {"time": window.last, "host": host, "point": window.label, **part}
        self._unwritten.setdefault(window.evidence_file, []).append(row)
        self._reporter.evidence(row)

    def hear(self, event: Event) -> None:
        if event.tag != f"cephra/use/{self._token}" or (host := event.minion) not in self._heard:
            return
        if not signing.is_signed(self.keys[host], self._token, event.data.get("data")):
            return
        self._heard[host] = event.received
        self.clocks.read(host, event.data["data"]["sent"], event.received)
        for sample in event.data["data"]["samples"]:
            if self._is_new(host, sample):
                self._take(host, sample)
        self._awaited.discard(host)
        if not self._awaited and time.time() >= self._flushed:
            self._pass_on(time.time())

    def count_as_renewal(self) -> None:
        """Every host is being told of a load."""
        self._renewed = self._renewed if self._missing else max(self._renewed, time.time())

    def _pass_on(self, now: float) -> None:
        # After a flush in mid-second, only for that second's stragglers. Else every later flush would come as late.
        seconds = {host: samples[-1]["time"] if samples else 0 for host, samples in self.latest.items()}
        oldest = min(seconds.values())
        self._flushed, self._awaited = now, {host for host, second in seconds.items() if second == oldest}
        if progress := self._progress():
            self._store({"time": now, "progress": progress}, now)
        self.flush()
        self._forget(now)

    def tick(self) -> None:
        now, window = time.time(), self._windows[-1]
        if now - self._flushed >= (window.batch_s if now < window.last else 1) + STRAGGLER_S:
            self._pass_on(now)
        # Not around a start: each job that a minion takes costs it a fork.
        due = now - self._renewed > (2 if self._missing else RENEWAL * self.lease_s)
        if due and (now > self._windows[-1].begun + 0.5 or now - self._renewed > 2 * self._fleet.patience):
            self._renew(now)

    def wind_down(self) -> None:
        """From now on only listen, for the samples that hosts send until they are halted."""
        self._flushed = self._renewed = math.inf

    def flush(self) -> None:
        self._reporter.flush()
        unwritten, self._unwritten = self._unwritten, {}
        for name, samples in unwritten.items():
            self._recorder.add_samples(name, samples)

    def _renew(self, now: float) -> None:
        self._renewed = now
        resend = {host: sorted(seconds) for host, seconds in self._missing.items()}
        self._asked, self._missing = self._missing, {}
        self._fleet.publish_uncached(list(self._watched), "cephra_load.renew", resend=resend)

    def _is_new(self, host: str, sample: Usage) -> bool:
        second, latest = int(sample["time"]), self.latest[host]
        if latest and second <= latest[-1]["time"]:
            gaps = [
                seconds for lacking in (self._missing, self._asked) if second in (seconds := lacking.get(host, set()))
            ]
            for seconds in gaps:
                seconds.remove(second)
            return bool(gaps)
        if latest and (skipped := range(max(int(latest[-1]["time"]) + 1, second - LONGEST_GAP), second)):
            self._missing.setdefault(host, set()).update(skipped)
        latest.append(sample)
        return True

    def _take(self, host: str, sample: Usage) -> None:
        at = sample["time"] - self._corrections.get(host, 0)
        for part in sample.pop("evidence", ()):
            if window := next((each for each in self._windows if each.name == part["load"]), None):
                self.keep_evidence(window, host, part)
        row: Row = {"host": host}
        self._store({**row, **sample}, at)
        for window in self._windows:
            window.add(host, sample, at)
        if state := sample.get("ceph"):
            self.cluster_error = state.get("error", "")
            if not self.cluster_error:
                self.cluster.append({**state, "time": state["time"] - self._corrections.get(host, 0)})

    def _store(self, row: Row, at: float) -> None:
        window = next((window for window in reversed(self._windows) if window.begun < at), self._windows[0])
        self._unwritten.setdefault(window.file, []).append(row)
        self._reporter.row(row)

    def _forget(self, now: float) -> None:
        while len(self._windows) > 1 and self._windows[1].begun < now - LONGEST_GAP:
            self._windows.popleft()
        timed = [window.first for window in self._windows if window.last > window.first]
        while len(self.cluster) > 1 and self.cluster[0]["time"] < min([*timed, now]) - HISTORY_S:
            self.cluster.popleft()
