"""How the conductor's short jobs steer its long ones on a host: through files in one folder."""

from __future__ import annotations

import contextlib
import fcntl
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cephra import files
from cephra.errors import CephraError
from cephra.node.sysfs import read
from cephra.tools.command import wait_until

LOAD, OBSERVER, OUTAGE = "load", "observer", "outage"
YIELD_S = 60

Ended = Callable[[], str | None]
"""Says why a job must end, once it must."""


class Ends(NamedTuple):
    """Between which times, by this host's clock, a load is in full swing."""

    load: str
    first: float
    last: float
    pids: Sequence[int] = ()
    """Of this host's load tools."""
    batch_s: int = 1
    """Between the two times, samples are sent only at the seconds of the clock that are multiples of this."""

    def holds_back(self, now: float) -> bool:
        return self.first - 1 < now < self.last - 1 and int(now) % self.batch_s != 0


class Control:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._lease = folder / "lease"

    def keep_key(self, key: str) -> None:
        files.write_text(self._folder / "key", key, 0o600)

    def key(self) -> str:
        """With which this host signs what it measures."""
        return read(self._folder / "key")

    def renew(self, resend: Sequence[int] = ()) -> None:
        """The conductor still lives. It lacks the samples of these seconds."""
        self._lease.write_text(json.dumps({"at": time.time(), "resend": list(resend)}))

    def wanted_again(self) -> tuple[float, list[int]]:
        """When the conductor last asked, and for which seconds."""
        try:
            note = json.loads(read(self._lease))
        except ValueError:
            return 0, []
        return note["at"], note["resend"]

    def announce(self, ends: Ends) -> None:
        (self._folder / "ends").write_text(json.dumps(ends))

    def ends(self) -> Ends | None:
        try:
            return Ends(*json.loads(read(self._folder / "ends")))
        except ValueError:
            return None

    @contextlib.contextmanager
    def sole(self, job: str, lease_s: float | None = None) -> Iterator[Ended]:
        """Be this host's only such job, ending any other first. Without a renewal for `lease_s`, end too."""
        request = self._folder / f"{job}.yield"
        with (self._folder / f"{job}.lock").open("w") as lock:

            def occupied() -> str | None:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    request.touch()
                    return f"an earlier {job} job has not ended within {YIELD_S} s"
                return None

            if complaint := wait_until(occupied, YIELD_S, 0.02):
                raise CephraError(complaint)
            request.unlink(missing_ok=True)
            seen, renewed = self._last_word(), time.monotonic()

            def ended() -> str | None:
                nonlocal seen, renewed
                if request.exists():
                    return "stopped by the master"
                if (now := self._last_word()) != seen:
                    seen, renewed = now, time.monotonic()
                return "ended, as the master fell silent" if lease_s and time.monotonic() - renewed > lease_s else None

            yield ended

    def _last_word(self) -> tuple[str, str]:
        """An announced load renews the lease too."""
        return read(self._lease), read(self._folder / "ends")

    def halt(self) -> None:
        """Returns once no load runs here and nothing observes."""
        with self.sole(LOAD), self.sole(OBSERVER):
            pass
