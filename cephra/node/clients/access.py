"""What the states have told this load host, in /etc/cephra."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypedDict, cast

from cephra import files
from cephra.node.bench.client import ENV
from cephra.node.sysfs import read
from cephra.tools.generator.job import CLIENTS
from cephra.tools.generator.s3_client import Access


class Mounting(TypedDict):
    client: str
    options: list[str]


class Clients(TypedDict, total=False):
    s3: Access
    cephfs: Mounting


def clients() -> Clients:
    return cast("Clients", files.read_json(CLIENTS)) if CLIENTS.exists() else {}


def fsid() -> str | None:
    found = re.search(r"^fsid = (\S+)", read(Path(ENV["CEPH_CONF"])), re.MULTILINE)
    return found[1] if found else None


def mounts() -> dict[str, tuple[str, str]]:
    """By mount point, the type of the file system and its source."""
    lines = (line.split() for line in read(Path("/proc/self/mountinfo")).splitlines())
    return {fields[4]: (fields[-3], fields[-2]) for fields in lines}
