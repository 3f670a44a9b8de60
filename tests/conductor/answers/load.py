"""The stand-in's answers to `cephra_load`: the loads and the observer."""

import math
import signal
from types import SimpleNamespace

from cephra.node.bench import load, tasks
from cephra.tools.results import add_rates
from conductor.answers import CAPTURED
from conductor.ceph import Refusal

SIGNALLED = {"fio": 128}
"""The exit status after SIGTERM, of the programs that catch it."""


class Answers:
    def cephra_load__renew(self, resend=None):
        self._renewed = self.clock.now
        return True

    def cephra_load__announce(self, ends, clock_offsets, batch_s):
        self._ends, self._renewed = ends, self.clock.now
        return True

    def _evidence(self, is_admin):
        """The lab's, with the rates and latencies of the stand-in cluster."""
        if not self._ends or self.clock.now < self._ends[2]:
            return {}
        (name, first, last), self._ends = self._ends, None
        osds = {
            f"osd.{number}": {**CAPTURED["osd"], "host": host, **self.ceph.counters.get(f"osd.{number}", {})}
            for host, (number,) in self.ceph.osd_hosts.items()
        }
        return {"evidence": [{"osds": osds, "load": name, "seconds": last - first}]} if is_admin else {}

    def cephra_load__halt(self):
        self.load = self.observer = None
        return True

    def cephra_load__stop(self, token):
        self._stopped.add(token)
        return True

    def cephra_load__finish(self, token, after_s):
        self._finish_s[token] = after_s
        return True

    def _has_expired(self, since, lease_s):
        return self.clock.now - max(since, self._renewed) > lease_s

    def cephra_load__observe(self, watched, token, lease_s):
        self.observer = this = object()
        own, since = watched[self.name], self.clock.now
        sample = {**CAPTURED["sample"], "drives": dict.fromkeys(own["drives"], CAPTURED["drive"])}
        sample["nics"] = dict.fromkeys(own["interfaces"], CAPTURED["nic"])
        while not self._has_expired(since, lease_s):
            yield 1.001 - self.clock.now % 1
            if self.observer is not this:
                return "stopped by the master"
            cluster = {"ceph": self.ceph.sample(own["pools"])} if own["pools"] else {}
            samples = [{**sample, "time": int(self.clock.now), **cluster, **self._evidence(own["pools"])}]
            if self.sends_samples:
                self._fire("cephra/use", token, {"samples": samples, "sent": self.clock.now})
        self.observer = None
        return "ended, as the master fell silent"

    def cephra_load__run(self, requests, start_at, seconds, token, lease_s, clock_offsets, ends=None, batch_s=1):
        # Their preparation would look at this machine's drives and firewall.
        assert not any(request["kind"].startswith(("drive", "iperf")) for request in requests[self.name])
        self.load, ready = token, self.clock.now
        if ends:
            self.cephra_load__announce(ends, clock_offsets, batch_s)
        running = [self._spawn(tasks.prepare(request)) for request in requests[self.name]]
        reason = load.LATE if ready > start_at else None
        yield max(start_at - ready, 0)
        started, second = self.clock.now, 0
        while not (reason := reason or self._why_end(token, ready, lease_s, second > seconds)):
            for each in running:
                self._step(each)
            live = [each for each in running if each.status is None]
            if not live or second >= self._finish_s.get(token, math.inf):
                break
            if any(each.status for each in running):
                reason = "stopped, as another tool on this host failed"
                break
            if second:
                times = {"second": second, "measured_s": min(each.task.reader.measured_s for each in live)}
                self._fire("cephra/sample", token, {**add_rates([each.task.reader.rates for each in live]), **times})
            second += 1
            yield 1
        self.load = None if self.load == token else self.load
        return [self._signed(token, self._report(each, reason, ready, started)) for each in running]

    def _why_end(self, token, since, lease_s, overdue):
        if token in self._stopped or self.load != token:
            return "stopped by the master"
        if self._has_expired(since, lease_s):
            return "ended, as the master fell silent"
        return "hung, and was killed at its deadline" if overdue else None

    def _spawn(self, task):
        program = self.fleet.programs[task.argv[0]](task.argv, self.ceph)
        return SimpleNamespace(task=task, program=program, status=None, messages="", ended=None)

    def _step(self, process):
        if process.status is None:
            try:
                process.task.reader.feed(next(process.program))
            except StopIteration as end:
                process.task.reader.feed(end.value or "")
                process.status, process.ended = 0, self.clock.now
            except Refusal as refusal:
                process.status, process.ended, process.messages = 1, self.clock.now, str(refusal)

    def _report(self, process, reason, ready, started):
        task, signalled = process.task, process.status is None
        return {
            "name": task.name,
            "argv": task.argv,
            "status": SIGNALLED.get(task.argv[0], -signal.SIGTERM) if signalled else process.status,
            "cut_short": reason if signalled else None,
            "finished": signalled and not reason,
            "late": reason == load.LATE,
            "ready": ready,
            "started": started,
            "ended": process.ended or self.clock.now,
            "stalled_s": 0.0,
            "output": load.pack(task.reader.output()),
            "messages": process.messages,
        }
