"""The master's event bus, and whether the master is still there."""

from __future__ import annotations

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import salt.utils.event

from cephra.errors import CephraError


class MasterGone(CephraError):
    """The master has stopped, or has been started anew. Either way, answers may be lost."""


class Event(NamedTuple):
    tag: str
    minion: str
    data: Mapping[str, Any]
    received: float


class Bus:
    """A thread listens: without a master, Salt's own call for the next event never returns."""

    def __init__(self, opts: Mapping[str, Any]) -> None:
        self._opts = dict(opts)
        if (life := master_life(opts)) is None:
            start = "cephra lab up" if opts.get("cephra.lab") else "salt-master"
            raise MasterGone(f"The Salt master is not running. Start it with `{start}`.")
        self._life = life
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._closed, listening = threading.Event(), threading.Event()
        self._sender = self._connect(listen=False)
        self._thread = threading.Thread(target=self._listen, args=(listening,), daemon=True)
        self._thread.start()
        if not listening.wait(30):
            raise MasterGone("The Salt master's event bus does not answer")

    def close(self) -> None:
        self._closed.set()
        self.fire("cephra/closed", {})  # which wakes the thread
        self._sender.destroy()
        self._thread.join(1)

    def require_master(self) -> None:
        if master_life(self._opts) != self._life:
            raise MasterGone("the Salt master went away")

    def next(self, wait_s: float) -> Event | None:
        """Only events of minions are passed on."""
        with contextlib.suppress(queue.Empty):
            return self._events.get(timeout=wait_s)
        return None

    def fire(self, tag: str, data: Mapping[str, object]) -> bool:
        try:
            self.require_master()
            return bool(self._sender.fire_event(dict(data), tag))
        except (MasterGone, OSError):
            return False

    def _connect(self, listen: bool) -> Any:
        return salt.utils.event.get_master_event(self._opts, self._opts["sock_dir"], listen=listen)

    def _listen(self, listening: threading.Event) -> None:
        with self._connect(listen=True) as bus:
            listening.set()
            while not self._closed.is_set():
                event = bus.get_event(wait=1, full=True, auto_reconnect=True)
                if event and isinstance(data := event["data"], dict) and isinstance(data.get("id"), str):
                    self._events.put(Event(event["tag"], data["id"], data, time.time()))


def master_life(opts: Mapping[str, Any]) -> int | None:
    """A number that changes when the master starts; None while there is none. Salt takes a minute to find out."""
    if opts.get("ipc_mode", "ipc") != "ipc":
        return 0
    path = Path(opts["sock_dir"], "master_event_pub.ipc")
    with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(OSError):
        probe.settimeout(5)
        probe.connect(str(path))
        return path.stat().st_mtime_ns
    return None
