"""Lets the conductor take back a state run that it gave up on. A signal would do that too, but also to dpkg."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cephra.errors import CephraError
from cephra.tools.command import interruptible


class Withdrawn(CephraError):
    pass


def _mark(cache: str, order: str) -> Path:
    return Path(cache, "cephra", "withdrawn", Path(order).name)


def withdraw(cache: str, order: str) -> None:
    _mark(cache, order).parent.mkdir(parents=True, exist_ok=True)
    _mark(cache, order).touch()


def is_withdrawn(cache: str, order: str | None) -> bool:
    return bool(order and _mark(cache, order).exists())


@contextlib.contextmanager
def watching(cache: str, order: str | None) -> Iterator[None]:
    """Ends the command or the wait at hand, once: what clears up after it must still run."""
    told = False

    def check() -> None:
        nonlocal told
        if not told and is_withdrawn(cache, order):
            told = True
            raise Withdrawn("stopped by the master")

    with interruptible(check):
        check()
        yield
