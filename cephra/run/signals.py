"""What signals mean to an orchestration: a hang-up nothing, Ctrl-C and SIGTERM an orderly end."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
import threading
from collections.abc import Iterator
from typing import Any

REASONS = {signal.SIGINT: "Ctrl-C", signal.SIGTERM: "orch.abort or a signal"}


class Interrupted(Exception):
    """Not a `CephraError`, so that nothing tries again."""


class Signals:
    def __init__(self) -> None:
        self._reason: str | None = None

    def check(self) -> None:
        """Raises once for each signal, at a place where no call to Salt is half done."""
        if reason := self._reason:
            self._reason = None
            raise Interrupted(f"Stopped by {reason}")

    @contextlib.contextmanager
    def caught(self) -> Iterator[None]:
        """A second Ctrl-C goes to the handler from before, which ends the process at once."""
        before: dict[signal.Signals, Any] = {}

        def interrupt(number: int, _: object) -> None:
            self._reason = REASONS[signal.Signals(number)]
            signal.signal(number, before[signal.Signals(number)])

        if threading.current_thread() is threading.main_thread():
            for number, handler in {signal.SIGHUP: _detach, **dict.fromkeys(REASONS, interrupt)}.items():
                if signal.getsignal(number) != signal.SIG_IGN:
                    before[number] = signal.signal(number, handler)
        try:
            yield
        finally:
            for number, earlier in before.items():
                signal.signal(number, earlier)


def _detach(number: int, _: object) -> None:
    """The terminal is gone, and writing to it would fail."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        with contextlib.suppress(OSError):
            if stat.S_ISCHR(os.fstat(stream).st_mode):
                os.dup2(nowhere, stream)
    os.close(nowhere)
