"""The operations on one client's objects. An object's bucket, size and content all follow from its number."""

from __future__ import annotations

import bisect
import collections
import functools
import html
import itertools
import random
import re
import time
import zlib
from collections.abc import Iterator, Mapping

from cephra.errors import CephraError
from cephra.tools.generator.job import Done, Job, Operation
from cephra.tools.generator.s3_client import CHUNK, Access, Connection, encode_query

PERIOD = 8 * 2**20
"""Content repeats after so many bytes, which is beyond what Ceph compresses at once."""
BLOCK = 4096
"""Each block of so many bytes is as compressible as the job asks."""
KNUTHS_MULTIPLIER = 2654435761
"""Spreads the checksums of similar keys evenly over 32 bits."""
VERIFIED_ONE_IN = 16
FIRST_BACKOFF_S = 0.1
LISTED_KEY = re.compile(rb"<Key>([^<]*)</Key>")
ACCESS = "s3"
"""The key of `Access` in a load host's clients.json."""
TEST_PREFIX = re.compile(r"(0|[1-9]\d*)/")
TEST_KEY = re.compile(TEST_PREFIX.pattern + r"(0|[1-9]\d*)")
"""The keys that `cephra-load` gives its objects: the number of the client, and that of the object."""


def name_bucket(access: Access, number: int) -> str:
    """Return the name of one of cephra's buckets."""
    return f"{access['bucket_prefix']}{number}"


@functools.cache
def _build_pattern(compressible: int) -> bytes:
    """Return the bytes that all objects are cut from. The start is repeated, so that a chunk can lie across the end."""
    source = random.Random(0)
    zeros = BLOCK * compressible // 100
    pattern = b"".join(source.randbytes(BLOCK - zeros) + bytes(zeros) for _ in range(PERIOD // BLOCK))
    return pattern + pattern[:CHUNK]


class Objects:
    """One client's objects, which all of its threads share."""

    def __init__(self, job: Job, access: Access) -> None:
        self.job = job
        self.access = access
        self.pattern = _build_pattern(job.compressible)
        self.new = itertools.count(job.stock)
        """The numbers of the objects to put."""
        self.old = itertools.count()
        """The numbers of the stock's objects to delete."""
        self.reads = itertools.count()
        self.written: collections.deque[int] = collections.deque()
        """The objects that a mix has put. It deletes only those, so that its reads find theirs."""
        self._sizes = list(map(int, job.sizes))
        self._weights = list(itertools.accumulate(job.sizes.values()))
        self._connections: dict[int, Connection] = {}

    def operations(self, slot: int) -> Mapping[str, Operation]:
        self._connections[slot] = Connection(self.access, self.job.client * self.job.depth + slot)
        thread = _Slot(self, self._connections[slot])
        return {
            "put": thread.put,
            "get": thread.get,
            "head": thread.head,
            "list": thread.list_page,
            "delete": thread.delete,
        }

    def prepare(self, slot: int) -> None:
        self._connections[slot].refresh()

    def counts(self) -> dict[str, int]:
        connections = self._connections.values()
        # The objects that a mix has put and not deleted are those that it still knows of.
        added = len(self.written) if "delete" in self.job.mix else next(self.new) - self.job.stock
        return {
            "small_answers": sum(connection.small_answers for connection in connections),
            "held_back_answers": sum(connection.held_back_answers for connection in connections),
            "resent_requests": sum(connection.resent_requests for connection in connections),
            "new_objects": min(added, self.job.most_new),
        }

    def describe(self, number: int) -> tuple[str, int, int]:
        """Return an object's path, its size, and where in the pattern its content begins."""
        key = f"{self.job.client}/{number}"
        mixed = zlib.crc32(key.encode()) * KNUTHS_MULTIPLIER % 2**32
        size = self._sizes[bisect.bisect(self._weights, mixed / 2**32 * self._weights[-1])]
        return f"/{name_bucket(self.access, (self.job.client + number) % self.job.buckets)}/{key}", size, mixed

    def content(self, start: int, size: int) -> Iterator[memoryview]:
        """Yield `size` bytes of the endless pattern from `start` on, without copying them."""
        view = memoryview(self.pattern)
        while size:
            piece = view[start % PERIOD : PERIOD][:size]
            yield piece
            start += len(piece)
            size -= len(piece)


class _Slot:
    """The operations of one thread, on its own connection."""

    def __init__(self, objects: Objects, connection: Connection) -> None:
        self._objects = objects
        self._job = objects.job
        self._request = connection.request
        self._url = connection.url
        self._at = 0
        """Where in the pattern the next piece of a GET should lie."""
        self._is_intact = True
        self._bucket = random.randrange(objects.job.buckets)
        """The bucket that is being listed."""
        self._listed = ""
        """The last key that was listed."""

    def put(self) -> Done | None:
        objects = self._objects
        job = self._job
        number = next(objects.new)
        if number >= job.stock + job.most_new:
            return None
        done = self._put_once(number)
        for retry in range(job.retries):
            if done.error != "503":
                break
            time.sleep(FIRST_BACKOFF_S * 2**retry)
            again = self._put_once(number)
            done = again._replace(requests=done.requests + again.requests)
        if "delete" in job.mix and not done.error:
            objects.written.append(number)
        return done

    def _put_once(self, number: int) -> Done:
        path, size, start = self._objects.describe(number)
        if self._job.part_size and size > self._job.part_size:
            return self._put_in_parts(path, size, start, self._job.part_size)
        return Done("put", size, error=self._request("PUT", path, "", self._objects.content(start, size), size).error)

    def _put_in_parts(self, path: str, size: int, start: int, part_size: int) -> Done:
        begun = self._request("POST", path, "uploads=")
        upload_id = re.search(rb"<UploadId>([^<]+)<", begun.body)
        if begun.error or not upload_id:
            return Done("put", error=begun.error or "200 without an upload")
        upload = html.unescape(upload_id[1].decode())
        parts = b""
        for number, offset in enumerate(range(0, size, part_size), 1):
            length = min(part_size, size - offset)
            query = encode_query({"partNumber": number, "uploadId": upload})
            sent = self._request("PUT", path, query, self._objects.content(start + offset, length), length)
            if sent.error:
                return Done("put", requests=1 + number, error=sent.error)
            parts += b"<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>" % (number, sent.headers[b"etag"])
        listed = b"<CompleteMultipartUpload>%s</CompleteMultipartUpload>" % parts
        ended = self._request("POST", path, encode_query({"uploadId": upload}), [listed], len(listed))
        return Done("put", size, requests=2 + number, error=ended.error)

    def get(self) -> Done:
        path, size, self._at = self._objects.describe(random.randrange(self._job.stock))
        headers = ""
        length = self._job.range
        if length and length < size:
            offset = random.randrange(size // length) * length
            headers = f"Range: bytes={offset}-{offset + length - 1}\r\n"
            self._at += offset
            size = length
        # `len` stands for a sink that throws the body away.
        sink = len if next(self._objects.reads) % VERIFIED_ONE_IN else self._compare
        got = self._request("GET", path, headers=headers, sink=sink)
        if not got.error and (got.size != size or not self._is_intact):
            raise CephraError(f"gateway {self._url}: {path} did not read back as it was written")
        return Done("get", got.size, 1, got.first_byte_ns, got.error)

    def _compare(self, piece: memoryview) -> None:
        self._is_intact &= self._objects.pattern.startswith(piece, self._at % PERIOD)
        self._at += len(piece)

    def head(self) -> Done:
        path = self._objects.describe(random.randrange(self._job.stock))[0]
        return Done("head", error=self._request("HEAD", path).error)

    def list_page(self) -> Done:
        """List the next thousand keys, bucket after bucket."""
        query: dict[str, object] = {"list-type": 2, "max-keys": 1000}
        if self._listed:
            query["start-after"] = self._listed
        got = self._request("GET", f"/{name_bucket(self._objects.access, self._bucket)}", encode_query(query))
        if b"<IsTruncated>true<" in got.body:
            self._listed = LISTED_KEY.findall(got.body, got.body.rfind(b"<Key>"))[0].decode()
        else:
            self._bucket = (self._bucket + 1) % self._job.buckets
            self._listed = ""
        return Done("list", error=got.error)

    def delete(self) -> Done | None:
        """Delete an object. Each is deleted once, as S3 answers the same if there is no such object."""
        if "put" in self._job.mix:
            try:
                number = self._objects.written.popleft()
            except IndexError:
                return self.put()
        else:
            number = next(self._objects.old)
            if number >= self._job.stock:
                return None
        return Done("delete", error=self._request("DELETE", self._objects.describe(number)[0]).error)
