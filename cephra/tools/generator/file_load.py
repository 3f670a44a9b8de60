"""The operations on one client's empty files. Each file is met once, as a second stat would come from a cache."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Mapping
from functools import partial

from cephra.tools.generator.job import Done, Job, Operation


def _create(path: str) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY))


class Files:
    def __init__(self, job: Job) -> None:
        self._job, self._numbers = job, itertools.count()

    def operations(self, slot: int) -> Mapping[str, Operation]:
        return {
            "create": partial(self._next, "create", _create, self._job.most_new),
            "stat": partial(self._next, "stat", os.stat, self._job.stock),
            "delete": partial(self._next, "delete", os.unlink, self._job.stock),
        }

    def prepare(self, slot: int) -> None:
        """Files need nothing."""

    def counts(self) -> dict[str, int]:
        return {}

    def _next(self, name: str, call: Callable[[str], object], count: int) -> Done | None:
        if (number := next(self._numbers)) >= count:
            return None
        call(f"{self._job.folder}/{self._job.client}.{number}")
        return Done(name)
