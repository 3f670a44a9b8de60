"""Where the test's files lie in cephra's file system. Every path here is from the root of that.

    /POOL/data/CLIENT/CLIENT.data       a file that fio reads and writes
    /POOL/names/CLIENT/CLIENT.NUMBER    an empty file of the metadata tests

With `directory: shared`, all clients use the folder `shared` in place of one with their number.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

DATA = "data"
NAMES = "names"
KINDS = (DATA, NAMES)
SHARED = "shared"

_NUMBER = r"(0|[1-9]\d*)"
_CLIENT_FOLDER = rf"({_NUMBER}|{SHARED})"
_TEST_FILE = re.compile(
    rf"/[^/]+/{DATA}/{_CLIENT_FOLDER}/{_NUMBER}\.data|/[^/]+/{NAMES}/{_CLIENT_FOLDER}/{_NUMBER}\.{_NUMBER}"
)


def name_client_folder(directory: str, client: int) -> str:
    """Return the name of a client's folder, given its workload's `directory`."""
    return SHARED if directory == SHARED else str(client)


def build_folder_pattern(pools: Sequence[str]) -> str:
    """Return a regular expression for the folders that the test makes for these pools."""
    any_pool = "|".join(map(re.escape, pools))
    return rf"/({any_pool})(/({DATA}|{NAMES})(/{_CLIENT_FOLDER})?)?"


def is_test_file(path: str) -> bool:
    """Tell whether a file in one of the test's folders has a name that the test gives."""
    return bool(_TEST_FILE.fullmatch(path))


def list_top_attributes(pool: str) -> dict[str, str]:
    """Return the extended attributes that /POOL/data and /POOL/names need."""
    return {
        "ceph.dir.layout.pool": pool,
        # Otherwise one MDS would have all the folders, however many are active.
        "ceph.dir.pin.distributed": "1",
    }
