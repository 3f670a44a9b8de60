"""Reads counters when the conductor says that a load is at one of its two ends, and has the observer send them."""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from cephra.errors import CephraError
from cephra.node.bench.control import Control, Ends
from cephra.node.evidence.types import Evidence

LOOK_S = 0.25
SHORTEST_S = 0.5
"""Counters tick too coarsely for less."""
AFTERWARDS_S = 1.5
OSDS_A_SAMPLE = 150
"""An event of over 1 MiB is lost."""


class Reading(Protocol):
    """Is made at the first end, and reads its counters then."""

    def since(self) -> Iterator[Evidence]:
        """Reads them again."""


class EndSampler(NamedTuple):
    begin: Callable[[Ends], Reading]
    disturbs: bool = False
    """Reading may hold up I/O, so it is done before and after the load."""
    prepare: Callable[[], object] = lambda: None
    close: Callable[[], object] = lambda: None


class EndSamplers:
    """Each has a thread, so that an OSD or a drive that hangs delays no other."""

    def __init__(self, control: Control, samplers: Sequence[EndSampler]) -> None:
        self._control, self._closed = control, threading.Event()
        self._parts: collections.deque[Evidence] = collections.deque()
        self._ends, self._changed = control.ends(), threading.Condition()
        threading.Thread(target=self._listen, daemon=True).start()
        for sampler in samplers:
            threading.Thread(target=self._follow, args=(sampler, self._ends), daemon=True).start()

    def take(self) -> list[Evidence]:
        taken: list[Evidence] = []
        while self._parts and sum(len(part.get("osds", ())) for part in taken) < OSDS_A_SAMPLE:
            taken.append(self._parts.popleft())
        return taken

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def _listen(self) -> None:
        while not self._closed.wait(LOOK_S):
            if (ends := self._control.ends()) and ends != self._ends:
                with self._changed:
                    self._ends = ends
                    self._changed.notify_all()

    def _follow(self, sampler: EndSampler, done: Ends | None) -> None:
        sampler.prepare()
        while not self._closed.is_set():
            with self._changed:
                if not (ends := self._ends) or (done and ends.load == done.load):
                    self._changed.wait(5)
                    continue
            done = ends
            try:
                parts = self._between(sampler, ends)
            except (CephraError, OSError, ValueError, KeyError) as error:
                parts = [{"error": f"{type(error).__name__}: {error}"}]
            self._parts.extend({**part, "load": ends.load} for part in parts)
        sampler.close()

    def _between(self, sampler: EndSampler, ends: Ends) -> list[Evidence]:
        self._until(ends, lambda now: 0 if sampler.disturbs else now.first)
        if not self._ends or self._ends.load != ends.load or self._ends.last < time.time() + SHORTEST_S:
            return []
        reading, began = sampler.begin(ends), time.time()
        self._until(ends, lambda now: now.last + (AFTERWARDS_S if sampler.disturbs else 0))
        seconds = time.time() - began
        return [{**part, "seconds": round(seconds, 3)} for part in reading.since()] if seconds >= SHORTEST_S else []

    def _until(self, ends: Ends, moment: Callable[[Ends], float]) -> None:
        """Or until the next load is announced. The conductor moves the last end of a load that stops early."""
        with self._changed:
            while not self._closed.is_set() and self._ends and self._ends.load == ends.load:
                if (left := moment(self._ends) - time.time()) <= 0:
                    return
                self._changed.wait(left)
