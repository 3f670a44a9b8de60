"""A clock that jumps from one event to the next."""

import heapq
import itertools

EPOCH = 1_800_000_000.25


class Clock:
    """Runs the minions' processes. A process is a generator that yields the seconds that it waits."""

    def __init__(self):
        self.now = EPOCH
        self._due = []
        self._order = itertools.count()

    def start(self, process, after_s=0.0):
        heapq.heappush(self._due, (self.now + after_s, next(self._order), process))

    def after(self, seconds, action):
        """Call `action()` so much later."""

        def once():
            action()
            yield from ()

        self.start(once(), seconds)

    def sleep(self, seconds, woken=lambda: False):
        """Let the processes run for so long, or until `woken()` holds."""
        end = self.now + seconds
        while not woken():
            if not self._due or self._due[0][0] > end:
                self.now = end
                return
            self.now, _, process = heapq.heappop(self._due)
            wait_s = next(process, None)
            if wait_s is not None:
                self.start(process, wait_s)


class ConductorClock:
    """The `cephra.clock.Clock` that the conductor gets. While it sleeps, the minions work and faults strike."""

    def __init__(self, master):
        self._master = master

    def time(self):
        return self._master.clock.now

    def monotonic(self):
        return self._master.clock.now - EPOCH + 1000

    def sleep(self, seconds):
        self._master.wait(seconds)
