"""How execution functions report failure to Salt."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from salt.exceptions import CommandExecutionError

from cephra.errors import CephraError


@contextlib.contextmanager
def as_salt_error() -> Iterator[None]:
    """Fail the job with the message alone, where Salt would return a traceback."""
    try:
        yield
    except (CephraError, OSError) as error:
        raise CommandExecutionError(str(error)) from None
