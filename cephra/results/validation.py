"""Holds JSON from a file or from a minion to its named type."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

import msgspec

from cephra.errors import CephraError

Record = TypeVar("Record")


def checked(value: object, kind: type[Record], source: object) -> Record:
    """The value itself, with any keys that the type does not name. `source` is the file or the minion."""
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise CephraError(f"{source} is not as cephra writes it: {error}") from None
    return cast("Record", value)


def require(record: Mapping[str, object], keys: Iterable[str], source: object) -> None:
    """For the keys that a reader needs, of a type in which they are optional."""
    if missing := [f"`{key}`" for key in keys if key not in record]:
        raise CephraError(f"{source} is damaged: it lacks {', '.join(missing)}")
