"""A minion with every role: how it takes jobs and returns them. What it answers is in the folder `answers`."""

import importlib
import inspect
import math
import pkgutil

from cephra.signing import name_of, proof, signed
from conductor import answers
from conductor.ceph import Refusal

TRAVEL_S = 0.02


ANSWER_CLASSES = [
    importlib.import_module(f"conductor.answers.{module.name}").Answers
    for module in pkgutil.iter_modules(answers.__path__)
]


class Minion(*ANSWER_CLASSES):
    def __init__(self, fleet, name, number):
        self.name, self.number, self.fleet = name, number, fleet
        self.ceph, self.clock = fleet.ceph, fleet.clock
        self.is_up = self.sends_samples = True
        self.read_ahead = None
        """In bytes, while a test has set it."""
        self.load = self.observer = None
        """The token of the one that runs."""
        self._jobs, self._spoiled = {}, {}
        self._key, self._renewed = "", 0.0
        self._stopped, self._finish_s = set(), {}
        self._timer = self._ends = None

    def go_silent(self, seconds=math.inf):
        """The salt-minion dies with its jobs, and is started again so much later."""
        self.is_up, self.load, self.observer, self._jobs = False, None, None, {}
        self.clock.after(seconds, lambda: setattr(self, "is_up", True))

    def fail(self, job):
        """The job fails before it has done anything."""
        self._spoiled[job.jid] = "failed"

    def lose(self, job):
        """The job does its work, and its return never arrives."""
        self._spoiled[job.jid] = "lost"

    def take(self, job):
        if self.is_up:
            self._jobs[job.jid] = job
            self.clock.start(self._work(job), TRAVEL_S)

    def _work(self, job):
        steps = self._answer(job)
        while job.jid in self._jobs:
            if (wait_s := next(steps, None)) is None:
                del self._jobs[job.jid]
            else:
                yield wait_s

    def _answer(self, job):
        if job.metadata and name_of(self._key) != job.metadata["cephra_keys"][self.name]:
            self._key = self.fleet.pillar_of(self.name, {"cephra_orch": {"proof": True}})["minion"]["signing_key"]
        try:
            if self._spoiled.get(job.jid) == "failed":
                raise Refusal("Input/output error")
            answer = getattr(
                self,
                job.function.replace("guest.arrive", "existing.apply_test_settings")
                .replace("guest.", "existing.")
                .replace(".makeup", ".fingerprint")
                .replace(".", "__"),
            )(**job.arguments)
            data = {"return": (yield from answer) if inspect.isgenerator(answer) else answer, "retcode": 0}
            self.fleet.answers.append((job, data["return"]))
        except Refusal as refusal:
            data = {"return": f"ERROR: {refusal}", "retcode": 1}
        if self._spoiled.get(job.jid) != "lost":
            data |= {"fun": job.function, "success": not data["retcode"]}
            if job.metadata:
                data["metadata"] = {"cephra_proof": proof(self._key, job.jid)}
            self.fleet.send(self.name, f"salt/job/{job.jid}/ret/{self.name}", data)

    def _fire(self, tag, token, data):
        self.fleet.send(self.name, f"{tag}/{token}", {"data": self._signed(token, data)})

    def _signed(self, token, data):
        return signed(self._key, token, data)
