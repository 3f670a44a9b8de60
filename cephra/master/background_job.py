"""A short job on one minion, which runs while the conductor waits for something else."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from cephra.errors import CephraError
from cephra.master.bus import Event
from cephra.master.fleet import Answers, Fleet


class BackgroundJob:
    """Its owner is a `Watcher`, and passes on what it hears."""

    def __init__(
        self, fleet: Fleet, minion: str, function: str, arguments: Mapping[str, object], deadline_s: float
    ) -> None:
        self._fleet, self._minion, self._function = fleet, minion, function
        self._answers, self._deadline_s, self._published = Answers(), deadline_s, time.time()
        try:
            self._jid = fleet.publish_signed([minion], function, arguments)
        except CephraError as error:
            self._jid, self._answers.silent[minion] = "", str(error)

    def hear(self, event: Event) -> None:
        is_its = event.tag == f"salt/job/{self._jid}/ret/{self._minion}" and event.minion == self._minion
        if is_its and not self.is_over:
            self._fleet.take_return(self._jid, self._function, event, self._answers)

    @property
    def is_over(self) -> bool:
        return bool(self._answers.returned or self.fault)

    @property
    def fault(self) -> str | None:
        if not self._answers.returned and time.time() > self._published + self._deadline_s:
            self._answers.silent[self._minion] = f"no answer to {self._function} within {self._deadline_s:.0f} s"
        return next(iter(self._answers.problems()), None)

    @property
    def answer(self) -> Any:
        """None until it has ended well."""
        return self._answers.returned.get(self._minion)
