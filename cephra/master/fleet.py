"""Calls minions with a real deadline. A minion that is silent, dies or fails is named, never passed over."""

from __future__ import annotations

import contextlib
import logging
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import salt.client
import salt.exceptions
import salt.utils.jid

from cephra import signing
from cephra.errors import CephraError, Problems
from cephra.masking import masked_text
from cephra.master.bus import Bus, Event, MasterGone, master_life
from cephra.tools.command import Deadline, wait_until

ANSWER_S = 15
MISSED_PROBES = 4
"""A minion that has not returned is asked now and then whether it still works on the job."""
TICK_S = 0.25
KEPT_NUDGES = 8
PROGRESS = "cephra/progress"
QUEUE = 1000
"""For `queue=` of a state run. With a number the job waits its turn. With True, Salt 3008 stores it and ends it."""

BEFORE_SYNC = ("cephra_node.hello", "saltutil.", "state.show_top")
"""These run on minions that lack cephra's code. Their answers decide only whether it is brought there."""
UNPROVEN = "an answer in its name lacks its signature"

log = logging.getLogger(__name__)

Listener = Callable[[str, str, Mapping[str, Any]], None]
"""Takes the tag, the minion and the data of an event from one of the minions called."""


class Watcher(Protocol):
    """Is served whenever the conductor waits, whatever for."""

    def hear(self, event: Event) -> None: ...

    def tick(self) -> None: ...


@dataclass
class Answers:
    returned: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, object] = field(default_factory=dict)
    """The return of each job that Salt counts as failed."""
    silent: dict[str, str] = field(default_factory=dict)

    def problems(self) -> list[str]:
        faults = {
            **{name: str(text).removeprefix("ERROR: ") for name, text in self.failed.items()},
            **self.silent,
        }
        return [f"{name}: {fault}" for name, fault in sorted(faults.items())]


class Fleet:
    def __init__(self, opts: Mapping[str, Any], interrupt: Callable[[], None] = lambda: None) -> None:
        """`interrupt` is called often, and may raise."""
        self.patience = max(ANSWER_S, opts["timeout"])
        """How long a minion may take to answer at all. The master's `timeout` raises it, for slow hosts."""
        self.saltenv: str | None = opts.get("cephra.saltenv")
        """The environment that serves cephra's tree, on a master that has others."""
        self.watchers: list[Watcher] = []
        self.key_of: Callable[[str], str | None] | None = None
        """Gives each minion's signing key. With it, a return counts only if it proves whose it is."""
        self.secrets: set[str] = set()
        """Are taken out of errors: Ceph and cephadm quote what they refuse."""
        self._nudges: list[str] = []
        self._opts, self._interrupt = opts, interrupt
        self._ticked = self._master_seen = 0.0
        self._connect()

    def _connect(self) -> None:
        self._bus = Bus(self._opts)
        self._client = salt.client.get_local_client(self._opts["conf_file"], listen=False)

    def close(self) -> None:
        self._client.destroy()
        self._bus.close()

    def has_master(self) -> bool:
        try:
            self._bus.require_master()
        except MasterGone:
            return False
        return True

    def await_master(self, seconds: float) -> None:
        def absent() -> str | None:
            self._interrupt()
            return "gone" if master_life(self._opts) is None else None

        if wait_until(absent, seconds, TICK_S):
            raise MasterGone(f"the Salt master did not come back within {seconds:.0f} s (cephra.run.patience)")
        self.close()
        self._connect()

    def fire(self, tag: str, data: Mapping[str, object]) -> None:
        self._bus.fire(tag, data)

    @contextlib.contextmanager
    def serving(self, watcher: Watcher) -> Iterator[None]:
        self.watchers.append(watcher)
        try:
            yield
        finally:
            self.watchers.remove(watcher)

    def wait(self, pending: Callable[[], str | None], seconds: float, follows_progress: bool = False) -> str | None:
        """Serve the watchers until `pending` has nothing to report. Returns its last complaint if time runs out."""
        deadline = Deadline(seconds, follows_progress)
        while (complaint := pending()) and not deadline.has_passed(complaint):
            self._next()
        return complaint or None

    def _next(self) -> Event | None:
        self._interrupt()
        if time.monotonic() - self._ticked > TICK_S:
            self._ticked = time.monotonic()
            if self._ticked - self._master_seen >= 1:
                self._bus.require_master()
                self._master_seen = self._ticked
            for watcher in list(self.watchers):
                watcher.tick()
        return self._pass_on(TICK_S)

    def catch_up(self) -> None:
        """In the middle of long work, let the watchers hear what has come. Unlike a wait, it is never interrupted."""
        began = time.time()
        while (event := self._pass_on(0)) and event.received <= began:
            pass

    def _pass_on(self, wait_s: float) -> Event | None:
        if event := self._bus.next(wait_s):
            for watcher in self.watchers:
                watcher.hear(event)
        return event

    def publish(self, minions: Sequence[str], function: str, **arguments: object) -> str:
        """Publish a job without waiting for it."""
        return self._publish(minions, function, arguments, {})

    def publish_signed(self, minions: Sequence[str], function: str, arguments: Mapping[str, object]) -> str:
        """Publish a job whose returns are to be passed to `take_return`."""
        if not self.key_of or function.startswith(BEFORE_SYNC):
            return self._publish(minions, function, arguments, {})
        keys = {minion: signing.name_of(self.key_of(minion) or "") for minion in minions}
        proving = {"module_executors": ["cephra", "direct_call"], "metadata": {"cephra_keys": keys}}
        return self._publish(minions, function, arguments, proving)

    def take_return(self, jid: str, function: str, event: Event, answers: Answers) -> None:
        minion, data, answer = event.minion, event.data, event.data.get("return")
        ok = data.get("success", True) and not data.get("retcode")
        if not ok and isinstance(answer, str):
            answer = masked_text(answer, self.secrets)
        if self.key_of and not function.startswith(BEFORE_SYNC):
            metadata = data["metadata"] if isinstance(data.get("metadata"), dict) else {}
            if metadata.get("cephra_returned_none"):  # see _executors/cephra.py
                answer = None
            if not signing.proves(self.key_of(minion) or "", jid, metadata.get("cephra_proof")):
                said = "" if ok else f", and says: {str(answer).removeprefix('ERROR: ')[:500]!r}"
                answers.silent[minion] = UNPROVEN + said
                return
        (answers.returned if ok else answers.failed)[minion] = answer

    def _publish(
        self, minions: Sequence[str], function: str, arguments: Mapping[str, object], options: Mapping[str, object]
    ) -> str:
        self._bus.require_master()
        try:
            job = self._client.run_job(
                list(minions), function, tgt_type="list", kwarg=dict(arguments), timeout=self.patience, **options
            )
        except salt.exceptions.SaltException as error:
            raise CephraError(f"The Salt master did not take {function}: {error}") from None
        if not job:
            raise CephraError(f"The Salt master did not take {function} for {', '.join(minions)}")
        log.debug("job %s is %s on %s", job["jid"], function, ", ".join(minions))
        return str(job["jid"])

    def publish_uncached(self, minions: Sequence[str], function: str, **arguments: object) -> None:
        """`publish`, for a job that recurs all day and whose answers nobody reads: it soon leaves the job cache."""
        self._nudges.append(self.publish(minions, function, **arguments))
        if len(self._nudges) > KEPT_NUDGES:
            cache = str(Path(self._opts["cachedir"], "jobs"))
            shutil.rmtree(
                salt.utils.jid.jid_dir(self._nudges.pop(0), cache, self._opts["hash_type"]), ignore_errors=True
            )

    def call(
        self, minions: Sequence[str], function: str, deadline: float = 120, /, **arguments: object
    ) -> dict[str, Any]:
        """Every minion's return, or an error."""
        answers = self.try_call(minions, function, arguments, deadline)
        if problems := answers.problems():
            raise Problems(problems)
        return answers.returned

    def try_call(
        self,
        minions: Sequence[str],
        function: str,
        arguments: Mapping[str, object],
        deadline: float,
        listener: Listener | None = None,
        on_return: Callable[[str, Answers], None] | None = None,
        heartbeat: str | None = None,
    ) -> Answers:
        """If the job sends events with the tag `heartbeat` all the time, nobody is asked whether it lives.

        The deadline begins anew when a job tells of its progress: such a job ends its own waits.
        """
        answers = Answers()
        if not minions:
            return answers
        jid = self.publish_signed(minions, function, arguments)
        published = started = probed = time.monotonic()
        heard = dict.fromkeys(minions, started)
        bearable = self.patience * (2 if heartbeat else MISSED_PROBES + 1)
        while heard:
            if (now := time.monotonic()) - started > deadline:
                answers.silent |= dict.fromkeys(heard, f"no answer to {function} within {deadline:.0f} s")
                break
            if now - probed > (1 if heartbeat else self.patience):
                probed = now
                for minion in [minion for minion, when in heard.items() if now - when > bearable]:
                    del heard[minion]
                    answers.silent[minion] = f"went silent during {function}; is its salt-minion still running?"
                    if on_return:
                        on_return(minion, answers)
                if heard and not heartbeat:
                    self.publish(list(heard), "saltutil.find_job", jid=jid)
            if (event := self._next()) is None or event.minion not in heard:
                continue
            tag, minion, data, _ = event
            if tag == f"salt/job/{jid}/ret/{minion}":
                del heard[minion]
                self.take_return(jid, function, event, answers)
                ending = "returned" if minion in answers.returned else "failed"
                log.debug("%s: %s %s after %.2f s", minion, function, ending, time.monotonic() - published)
                if on_return:
                    on_return(minion, answers)
            elif data.get("fun") == "saltutil.find_job" and _is_about(data.get("return"), jid):
                heard[minion] = time.monotonic()
            elif listener and tag.startswith(heartbeat or "cephra/") and isinstance(data.get("data"), dict):
                heard[minion] = time.monotonic()
                started = heard[minion] if tag == PROGRESS else started
                listener(tag, minion, data["data"])
        for minion, fault in answers.silent.items():
            log.debug("%s: %s", minion, fault)
        return answers


def _is_about(found: object, jid: str) -> bool:
    return isinstance(found, dict) and found.get("jid") == jid
