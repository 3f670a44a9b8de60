"""How a service tells what is cephra's in a cluster from what is someone else's, before anything is deleted."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from cephra.errors import CephraError

MOST_NAMED = 10
"""How many foreign images, buckets or files of one place are named. Those beyond are counted."""


class Foreign(NamedTuple):
    """Something that cephra did not make."""

    what: str
    pools: list[str]
    """The pools whose removal would lose or disturb it."""
    was_seen: bool = True
    """False if it stands for the contents of something that cannot be listed."""


class StoredObject(NamedTuple):
    """A RADOS object in one of cephra's pools."""

    pool: str
    applications: Collection[str]
    """The applications that are enabled on its pool."""
    namespace: str
    name: str


class Kind(NamedTuple):
    """A group of foreign objects that is reported in one line."""

    place: str = ""
    noun: str = "object"
    application: str | None = None
    """If it is served by a service, that service's application. It then needs all pools that have this."""


class ForeignObject(NamedTuple):
    """A RADOS object that holds someone else's data."""

    kind: Kind
    name: str
    """The name that its owner knows it by, such as the key of an S3 object."""


class FileLister(Protocol):
    def __call__(self, file_system: str, folders_to_enter: str, /) -> Iterator[list[str]]:
        """Yield the path and the kind of each entry in the root, and in the folders that match the expression.

        Raise CephraError if the listing fails or is cut short.
        """


def describe_unlisted(holder: str, error: CephraError, pools: list[str]) -> Foreign:
    """Count whatever cannot be listed as someone else's."""
    return Foreign(what=f"whatever {holder} holds, which cannot be listed ({error})", pools=pools, was_seen=False)


def name_first_few(items: Iterator[Foreign], place: str) -> list[Foreign]:
    """Keep the first few items, and add one that counts the others."""
    named = list(itertools.islice(items, MOST_NAMED))
    count = 0
    pools: set[str] = set()
    for item in items:
        count += 1
        pools.update(item.pools)
    if count:
        named.append(Foreign(what=f"{count:,} more {place}", pools=sorted(pools)))
    return named


def make_printable(name: str) -> str:
    """Keep a name with control characters from disturbing the terminal."""
    return name if name.isprintable() else repr(name)
