"""Calls minions with a real deadline. A minion that is silent, dies or fails is named, never passed over."""

from __future__ import annotations

import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import salt.client
import salt.exceptions
import salt.utils.event

from cephra.errors import CephraError, Problems

ANSWER_S = 15
MISSED_PROBES = 4
"""A minion that has not returned is asked now and then whether it still works on the job."""

Listener = Callable[[str, str, Mapping[str, Any]], None]
"""Takes the tag, the minion and the data of an event from one of the minions called."""


@dataclass
class Answers:
    returned: dict[str, Any] = field(default_factory=dict)
    failed: dict[str, Any] = field(default_factory=dict)
    """The return of each job that Salt counts as failed."""
    silent: dict[str, str] = field(default_factory=dict)

    def problems(self) -> list[str]:
        faults = {
            **{name: str(text).removeprefix("ERROR: ") for name, text in self.failed.items()},
            **self.silent,
        }
        return [f"{name}: {fault}" for name, fault in sorted(faults.items())]


class Fleet:
    def __init__(self, opts: Mapping[str, Any]) -> None:
        _require_master(opts)
        self.patience = max(ANSWER_S, opts["timeout"])
        """How long a minion may take to answer at all. The master's `timeout` raises it, for slow hosts."""
        self._client = salt.client.get_local_client(opts["conf_file"], listen=False)
        self._bus = salt.utils.event.get_master_event(dict(opts), opts["sock_dir"], listen=True)

    def close(self) -> None:
        self._client.destroy()
        self._bus.destroy()

    def fire(self, tag: str, data: Mapping[str, Any]) -> None:
        self._bus.fire_event(dict(data), tag)

    def tell(self, minions: Sequence[str], function: str, **arguments: Any) -> str:
        """Publish a job without waiting for it."""
        try:
            job = self._client.run_job(list(minions), function, tgt_type="list", kwarg=arguments, timeout=30)
        except salt.exceptions.SaltException as error:
            raise CephraError(f"The Salt master did not take {function}: {error}") from None
        if not job:
            raise CephraError(f"The Salt master did not take {function} for {', '.join(minions)}")
        return str(job["jid"])

    def call(self, minions: Sequence[str], function: str, deadline: float = 120, /, **arguments: Any) -> dict[str, Any]:
        """Every minion's return, or an error."""
        answers = self.ask(minions, function, arguments, deadline)
        if problems := answers.problems():
            raise Problems(problems)
        return answers.returned

    def ask(
        self,
        minions: Sequence[str],
        function: str,
        arguments: Mapping[str, Any],
        deadline: float,
        listener: Listener | None = None,
        on_return: Callable[[str, Answers], None] | None = None,
    ) -> Answers:
        answers = Answers()
        if not minions:
            return answers
        jid = self.tell(minions, function, **arguments)
        started = probed = time.monotonic()
        missed = dict.fromkeys(minions, 0)
        while missed:
            if time.monotonic() - started > deadline:
                answers.silent |= dict.fromkeys(missed, f"no answer to {function} within {deadline:.0f} s")
                break
            if time.monotonic() - probed > self.patience:
                probed = time.monotonic()
                self._probe(jid, function, missed, answers)
            event = self._bus.get_event(wait=0.25, full=True, auto_reconnect=True)
            tag, data = (event["tag"], event["data"]) if event else ("", {})
            if not isinstance(data, dict) or not isinstance(minion := data.get("id"), str) or minion not in missed:
                continue
            if tag == f"salt/job/{jid}/ret/{minion}":
                del missed[minion]
                ok = data.get("success", True) and not data.get("retcode")
                (answers.returned if ok else answers.failed)[minion] = data.get("return")
                if on_return:
                    on_return(minion, answers)
            elif data.get("fun") == "saltutil.find_job" and _is_about(data.get("return"), jid):
                missed[minion] = 0
            elif listener and tag.startswith("cephra/") and isinstance(data.get("data"), dict):
                missed[minion] = 0
                listener(tag, minion, data["data"])
        return answers

    def _probe(self, jid: str, function: str, missed: dict[str, int], answers: Answers) -> None:
        for minion in list(missed):
            missed[minion] += 1
            if missed[minion] > MISSED_PROBES:
                del missed[minion]
                answers.silent[minion] = f"went silent during {function}; is its salt-minion still running?"
        if missed:
            self.tell(list(missed), "saltutil.find_job", jid=jid)


def _is_about(found: Any, jid: str) -> bool:
    return isinstance(found, dict) and found.get("jid") == jid


def _require_master(opts: Mapping[str, Any]) -> None:
    """Salt itself takes a minute to find out."""
    if opts.get("ipc_mode", "ipc") != "ipc":
        return
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(Path(opts["sock_dir"], "master_event_pub.ipc"))) != 0:
            start = "cephra lab up" if opts.get("cephra.lab") else "salt-master"
            raise CephraError(f"The Salt master is not running. Start it with `{start}`.")
