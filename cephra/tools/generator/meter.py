"""Keeps a job's operations in flight, and prints a line of figures each second and the result at the end."""

from __future__ import annotations

import collections
import itertools
import json
import math
import random
import signal
import threading
import time
from collections.abc import Mapping

from cephra.errors import CephraError
from cephra.model.figures import Rates
from cephra.tools import lateness
from cephra.tools.generator.job import READS, Done, Job, Operation, Target
from cephra.tools.results import Tally, round_to_bin

NS = 10**9
LOOK_S = 0.1
PREPARE_NS = NS // 4
"""How long before an operation is due its target gets ready for it."""
ANSWER_S = 50
"""How long to wait for the operations that are in flight at the end."""


class Meter:
    """Runs a job with one thread for each operation in flight. The main thread counts what those have done."""

    def __init__(self, job: Job, target: Target) -> None:
        self._job = job
        self._target = target
        self._threads = [
            threading.Thread(target=self._work, args=(slot, target.operations(slot)), daemon=True)
            for slot in range(job.depth)
        ]
        self._events: collections.deque[tuple[Done, int, int, int]] = collections.deque()
        """The operations still to be counted, each with when it was due, issued and answered."""
        self._turns = itertools.count()
        self._failure: BaseException | None = None
        self._ended = threading.Event()
        self._parts: collections.defaultdict[str, Tally] = collections.defaultdict(Tally)
        self._second: collections.defaultdict[str, Tally] = collections.defaultdict(Tally)
        self._errors: collections.Counter[str] = collections.Counter()
        self._requests = 0
        self._started = time.time() + job.ramp_s
        # These four are nanoseconds of the monotonic clock.
        self._began = time.monotonic_ns()
        self._from = self._began + job.ramp_s * NS
        self._last = self._from
        self._until = self._from + job.runtime_s * NS if job.runtime_s else math.inf
        self._ran_out = False

    def run(self) -> None:
        """Run the job to its end, and print its result. SIGTERM ends it early."""
        signal.signal(signal.SIGTERM, self._finish)
        cpu_s = time.process_time()
        printed = self._began
        second = 1
        for thread in self._threads:
            thread.start()
        while not self._failure:
            alive = [thread for thread in self._threads if thread.is_alive()]
            if not alive:
                break
            alive[0].join(LOOK_S)
            self._count()
            now = time.monotonic_ns()
            if now > self._until + ANSWER_S * NS:
                raise CephraError(f"{len(alive)} requests had no answer {ANSWER_S} s after the end")
            if now >= self._until:
                self._ended.set()
            elif now >= self._began + second * NS:
                self._print_live((now - printed) / NS, max(now - self._from, 0) / NS)
                printed = now
                second = (now - self._began) // NS + 1
        if self._failure:
            raise self._failure
        self._count()
        self._count_never_issued()
        ended = self._last if self._ran_out else self._until
        result = {
            "started": self._started,
            "seconds": (ended - self._from) / NS,
            "ran_out": self._ran_out,
            "requests": self._requests,
            "errors": self._errors,
            "counts": self._target.counts(),
            "cores": (time.process_time() - cpu_s) * NS / (time.monotonic_ns() - self._began),
            "parts": {name: vars(tally) for name, tally in self._parts.items()},
        }
        print(json.dumps({"result": result}), flush=True)

    def _finish(self, *signalled: object) -> None:
        self._until = min(self._until, time.monotonic_ns())

    def _work(self, slot: int, operations: Mapping[str, Operation]) -> None:
        mixed = [operations[name] for name in self._job.mix]
        weights = list(itertools.accumulate(self._job.mix.values()))
        rate = self._job.rate
        clock = time.monotonic_ns
        try:
            self._target.prepare(slot)
            while True:
                issued = clock()
                if issued >= self._until:
                    return
                due = self._began + next(self._turns) * NS // rate if rate else issued
                if due > issued:
                    if not self._wait_for_turn(slot, due):
                        return
                    issued = clock()
                operation = random.choices(mixed, cum_weights=weights)[0] if len(mixed) > 1 else mixed[0]
                done = operation()
                if done is None:
                    self._ran_out = True
                    return
                self._events.append((done, due, issued, clock()))
        except Exception as error:  # raised again by the main thread
            self._failure = error

    def _wait_for_turn(self, slot: int, due: int) -> bool:
        """Sleep until an operation is due. Returns False if the job ends first."""
        if due - time.monotonic_ns() > PREPARE_NS and self._ended.wait((due - PREPARE_NS - time.monotonic_ns()) / NS):
            return False
        if due < self._until:
            self._target.prepare(slot)
        return not self._ended.wait((due - time.monotonic_ns()) / NS) and due < self._until

    def _count(self) -> None:
        """Count the operations that were answered. Each belongs to the time in which it was completed."""
        parts = self._parts
        is_mix = len(self._job.mix) > 1
        for _ in range(len(self._events)):
            done, due, issued, ended = self._events.popleft()
            self._requests += done.requests
            if done.error:
                self._errors[done.error] += 1
                continue
            direction = "read" if done.name in READS else "write"
            self._second[direction].add(ended - due, done.size)
            if self._from <= ended <= self._until:
                self._last = max(self._last, ended)
                parts[direction].add(ended - issued, done.size)
                if self._job.rate:
                    parts[f"due {direction}"].add(ended - due, done.size)
                if is_mix:
                    parts[done.name].add(ended - due, done.size)
                if done.first_byte_ns:
                    parts["first_byte"].add(done.first_byte_ns - due)
            elif self._job.rate and due <= self._until < ended:
                # Without it, a stall that lasts until the end would not show.
                parts[f"due {direction}"].add(ended - due)

    def _count_never_issued(self) -> None:
        """At a fixed rate, count how long the operations had waited that were due at the end and not yet issued."""
        rate = self._job.rate
        mix = self._job.mix
        if not rate or self._ran_out:
            return
        waited_ns = int(self._until) - self._began - next(self._turns) * NS // rate
        for name, weight in mix.items():
            if weight and waited_ns > 0:
                tally = self._parts["due read" if name in READS else "due write"]
                lateness.add_never_issued(tally, waited_ns, rate * weight / sum(mix.values()))

    def _print_live(self, seconds: float, measured_s: float) -> None:
        rates = {direction: _compute_rates(tally, seconds) for direction, tally in self._second.items()}
        self._second.clear()
        print(json.dumps({"live": rates, "measured_s": measured_s}), flush=True)


def _compute_rates(tally: Tally, seconds: float) -> Rates:
    histogram: collections.Counter[str] = collections.Counter()
    for nanoseconds, count in tally.bins.items():
        histogram[str(round_to_bin(nanoseconds, 4))] += count
    rates: Rates = {"iops": tally.ios / seconds, "bytes_per_s": tally.size / seconds}
    return {**rates, "lat_mean_s": tally.waited_ns / tally.ios / NS, "histogram": histogram}
