"""The operations on one client's objects. An object's bucket, size and content all follow from its number."""

from __future__ import annotations

import bisect
import collections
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

PERIOD, BLOCK = 8 * 2**20, 4096
"""Content repeats only beyond what Ceph compresses at once."""
VERIFIED_ONE_IN = 16
FIRST_BACKOFF_S = 0.1
KEY = re.compile(rb"<Key>([^<]*)</Key>")
ACCESS = "s3"
"""The key of `Access` in a load host's clients.json."""
TEST_PREFIX = re.compile(r"(0|[1-9]\d*)/")
TEST_KEY = re.compile(TEST_PREFIX.pattern + r"(0|[1-9]\d*)")
"""The keys that `cephra-load` gives its objects: the number of the client, and that of the object."""


def name_bucket(access: Access, number: int) -> str:
    return f"{access['bucket_prefix']}{number}"


class Objects:
    def __init__(self, job: Job, access: Access) -> None:
        self.job, self.access = job, access
        self._sizes, self._weights = list(map(int, job.sizes)), list(itertools.accumulate(job.sizes.values()))
        source, zeros = random.Random(0), BLOCK * job.compressible // 100
        self.pattern = b"".join(source.randbytes(BLOCK - zeros) + bytes(zeros) for _ in range(PERIOD // BLOCK))
        self.pattern += self.pattern[:CHUNK]
        self.new, self.old, self.reads = itertools.count(job.stock), itertools.count(), itertools.count()
        self.written: collections.deque[int] = collections.deque()
        """By a mix, which deletes only those, so that its reads find theirs."""
        self._connections: dict[int, Connection] = {}

    def operations(self, slot: int) -> Mapping[str, Operation]:
        self._connections[slot] = Connection(self.access, self.job.client * self.job.depth + slot)
        own = _Slot(self, self._connections[slot])
        return {"put": own.put, "get": own.get, "head": own.head, "list": own.page, "delete": own.delete}

    def prepare(self, slot: int) -> None:
        self._connections[slot].refresh()

    def counts(self) -> dict[str, int]:
        connections = self._connections.values()
        # The objects that a mix has put and not deleted are those that it still knows of.
        added = len(self.written) if "delete" in self.job.mix else next(self.new) - self.job.stock
        return {
            "small_answers": sum(each.small_answers for each in connections),
            "held_back_answers": sum(each.held_back_answers for each in connections),
            "resent_requests": sum(each.resent_requests for each in connections),
            "new_objects": min(added, self.job.most_new),
        }

    def describe(self, number: int) -> tuple[str, int, int]:
        """Its path, its size, and where in the pattern its content begins."""
        key = f"{self.job.client}/{number}"
        mixed = zlib.crc32(key.encode()) * 2654435761 % 2**32
        size = self._sizes[bisect.bisect(self._weights, mixed / 2**32 * self._weights[-1])]
        return f"/{name_bucket(self.access, (self.job.client + number) % self.job.buckets)}/{key}", size, mixed

    def content(self, start: int, size: int) -> Iterator[memoryview]:
        view = memoryview(self.pattern)
        while size:
            yield (piece := view[start % PERIOD : PERIOD][:size])
            start, size = start + len(piece), size - len(piece)


class _Slot:
    def __init__(self, objects: Objects, connection: Connection) -> None:
        self._objects, self._job, self._request = objects, objects.job, connection.request
        self._url, self._at, self._is_intact = connection.url, 0, True
        self._bucket, self._listed = random.randrange(objects.job.buckets), ""

    def put(self) -> Done | None:
        objects, job = self._objects, self._job
        if (number := next(objects.new)) >= job.stock + job.most_new:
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
        if begun.error or not (found := re.search(rb"<UploadId>([^<]+)<", begun.body)):
            return Done("put", error=begun.error or "200 without an upload")
        upload, parts = html.unescape(found[1].decode()), b""
        for number, offset in enumerate(range(0, size, part_size), 1):
            length, query = min(part_size, size - offset), encode_query({"partNumber": number, "uploadId": upload})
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
        if (length := self._job.range) and length < size:
            offset, size = random.randrange(size // length) * length, length
            headers, self._at = f"Range: bytes={offset}-{offset + length - 1}\r\n", self._at + offset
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

    def page(self) -> Done:
        """The next thousand keys, bucket after bucket."""
        query = encode_query(
            {"list-type": 2, "max-keys": 1000, **({"start-after": self._listed} if self._listed else {})}
        )
        got = self._request("GET", f"/{name_bucket(self._objects.access, self._bucket)}", query)
        if b"<IsTruncated>true<" in got.body:
            self._listed = KEY.findall(got.body, got.body.rfind(b"<Key>"))[0].decode()
        else:
            self._bucket, self._listed = (self._bucket + 1) % self._job.buckets, ""
        return Done("list", error=got.error)

    def delete(self) -> Done | None:
        """S3 answers the same if there is no such object, so each is deleted once."""
        if "put" in self._job.mix:
            try:
                number = self._objects.written.popleft()
            except IndexError:
                return self.put()
        elif (number := next(self._objects.old)) >= self._job.stock:
            return None
        return Done("delete", error=self._request("DELETE", self._objects.describe(number)[0]).error)
