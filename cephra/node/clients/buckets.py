"""cephra's buckets, which have a prefix that no one else would choose. Only the objects that it wrote are deleted."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import html
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import quote

from cephra.errors import CephraError
from cephra.node.ceph.build import gateways
from cephra.tools.command import wait_until
from cephra.tools.generator.s3_client import Access, Connection, query_of
from cephra.tools.generator.s3_load import bucket_name

THREADS, ANSWER_S = 16, 600
RETURN_S = 120
"""For a gateway that was lost. systemd starts it again after ten seconds."""
TEST_PREFIX = re.compile(r"(0|[1-9]\d*)/")
TEST_KEY = re.compile(TEST_PREFIX.pattern + r"(0|[1-9]\d*)")
"""The keys that `cephra-load` gives its objects: the number of the client, and that of the object."""

Item = TypeVar("Item")


def _ask(connection: Connection, method: str, path: str, query: Mapping[str, object] = {}, body: bytes = b"") -> str:
    digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
    headers = f"Content-MD5: {digest}\r\n" if body else ""
    response = connection.request(method, quote(path), query_of(query), [body], len(body), headers)
    text = response.body.decode(errors="replace")
    if response.error and "BucketAlreadyOwnedByYou" not in text:
        codes = "".join(f" {code}" for code in _all("Code", text)[:1])
        raise CephraError(f"gateway {connection.url}: {method} {path} got {response.error}{codes}")
    return text


def _all(tag: str, text: str) -> list[str]:
    return [html.unescape(found) for found in re.findall(f"<{tag}>([^<]*)</{tag}>", text)]


def _each(access: Access, items: Sequence[Item], work: Callable[[Connection, Item], object]) -> None:
    def some(first: int) -> None:
        with contextlib.closing(Connection(access, first, ANSWER_S)) as connection:
            for item in items[first::THREADS]:
                work(connection, item)

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(some, range(min(THREADS, len(items)))))


def own(access: Access) -> list[str]:
    """Once every endpoint answers."""
    if complaint := wait_until(lambda: gateways.unready(access), RETURN_S if access["is_ours"] else 0):
        raise CephraError(complaint)
    with contextlib.closing(Connection(access, 0, ANSWER_S)) as connection:
        names = _all("Name", _ask(connection, "GET", "/"))
    return [name for name in sorted(names) if re.fullmatch(re.escape(access["bucket_prefix"]) + r"\d+", name)]


def make(access: Access, pool: str, count: int) -> None:
    """On cephra's own gateways they lie in `pool`, and elsewhere where the user's buckets do."""
    place = f"<LocationConstraint>{gateways.ZONE}:{pool}</LocationConstraint>"
    body = f"<CreateBucketConfiguration>{place}</CreateBucketConfiguration>".encode() if access["is_ours"] else b""
    missing = sorted({bucket_name(access, number) for number in range(count)} - set(own(access)))
    _each(access, missing, lambda connection, name: _ask(connection, "PUT", f"/{name}", body=body))


def _pages(connection: Connection, bucket: str, query: Mapping[str, object]) -> Iterator[str]:
    token: list[str] = []
    while True:
        more = {"continuation-token": token[0]} if token else {}
        yield (page := _ask(connection, "GET", f"/{bucket}", {"list-type": 2, **query, **more}))
        if not (token := _all("NextContinuationToken", page)):
            return


def _delete_test_objects(connection: Connection, bucket: str, prefix: str) -> str | None:
    """Delete cephra's objects under a prefix. Returns the key of one that is not cephra's, if there is any."""
    foreign_key = None
    for page in _pages(connection, bucket, {"prefix": prefix}):
        listed = ""
        for key in _all("Key", page):
            if TEST_KEY.fullmatch(key):
                listed += f"<Object><Key>{key}</Key></Object>"
            else:
                foreign_key = key
        if listed:
            body = f"<Delete><Quiet>true</Quiet>{listed}</Delete>"
            _ask(connection, "POST", f"/{bucket}", {"delete": ""}, body.encode())
    return foreign_key


def _abort_test_uploads(connection: Connection, bucket: str) -> str | None:
    """Abort cephra's unfinished uploads. Returns the key of one that is not cephra's, if there is any."""
    while True:
        foreign_key = None
        aborted = 0
        page = _ask(connection, "GET", f"/{bucket}", {"uploads": ""})
        for upload in re.findall("<Upload>.*?</Upload>", page, re.DOTALL):
            key = _all("Key", upload)[0]
            if TEST_KEY.fullmatch(key):
                _ask(connection, "DELETE", f"/{bucket}/{key}", {"uploadId": _all("UploadId", upload)[0]})
                aborted += 1
            else:
                foreign_key = key
        if not aborted:
            return foreign_key


def empty(access: Access, share: int, shares: int) -> None:
    """Delete this host's share of cephra's objects. Each client's have a prefix, and the prefixes go side by side."""
    found: list[tuple[str, str]] = []

    def look(connection: Connection, bucket: str) -> None:
        for page in _pages(connection, bucket, {"delimiter": "/"}):
            found.extend((bucket, prefix) for prefix in _all("Prefix", page) if TEST_PREFIX.fullmatch(prefix))

    _each(access, own(access), look)
    mine = [pair for pair in found if zlib.crc32("/".join(pair).encode()) % shares == share]
    _each(access, mine, lambda connection, pair: _delete_test_objects(connection, *pair))


def remove(access: Access) -> list[str]:
    """Remove cephra's buckets with its objects. Returns a line for each that stays, as it holds someone else's."""
    kept = []

    def remove_one(connection: Connection, bucket: str) -> None:
        foreign_object = _delete_test_objects(connection, bucket, "")
        foreign_upload = _abort_test_uploads(connection, bucket)
        if foreign_object is not None:
            kept.append(f"object {foreign_object!r} in bucket {bucket}")
        elif foreign_upload is not None:
            kept.append(f"the unfinished upload {foreign_upload!r} in bucket {bucket}")
        else:
            try:
                _ask(connection, "DELETE", f"/{bucket}")
            except CephraError as error:
                if "BucketNotEmpty" not in str(error):
                    raise
                kept.append(f"the versions of objects in bucket {bucket}")

    _each(access, own(access), remove_one)
    return sorted(kept)
