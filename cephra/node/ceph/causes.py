"""Why cephadm failed, in a few lines. Its own messages can have a thousand."""

from __future__ import annotations

import re

from cephra.node.ceph.cli import Ceph

SHOWN, HEAD, TAIL = 5, 100, 200
LOOKED_AT = 1000
"""Entries of the log. Ceph picks the errors from among the last so many, and saving a spec adds one for each host."""
CLUTTER = re.compile(r"^\S+: stderr ?( stderr: )?(\d{4}-\S+ \w+ +-?\d+ )?|\x1b\[[\d;]*m")
"""The container's prefix, a daemon's time and thread, and colours."""
ROLLBACK = re.compile(r"^[^\n]*will rollback changes.*?(?=^[^\n]*Traceback|\Z)", re.MULTILINE | re.DOTALL)
NOISE = re.compile(
    r"  |\s*$|Traceback|Running command|Non-zero exit|During handling|\S+: stdout "
    r"|RuntimeError: Failed command: \S*(podman|docker) "
)
OF_OSDS = ("Failed to create OSD", "Failed to apply osd.cephra-")
"""How Ceph 20 and earlier releases begin the entry. cephadm gives such a failure no code."""


def boiled_down(message: str) -> str:
    """Its first line, and the last that say something: not those of a traceback, or of clearing up."""
    first, *rest = ROLLBACK.sub("", message.strip()).splitlines() or [""]
    said = dict.fromkeys(
        line.strip(" ->") for line in (CLUTTER.sub("", line) for line in rest) if not NOISE.match(line)
    )
    lines = [first, *list(said)[-SHOWN:]]
    return "\n".join(line if len(line) <= HEAD + TAIL else f"{line[:HEAD]} ... {line[-TAIL:]}" for line in lines)


def activity(ceph: Ceph) -> str:
    """What cephadm last said that it does, such as deploying a daemon."""
    entries = ceph.get("log", "last", "1", "info", "cephadm", before_bootstrap=[])
    return "".join(entry["message"].partition("\n")[0][:HEAD] for entry in entries if entry["priority"] == "[INF]")


class OsdFailures:
    """Those that cephadm logs from now on. Ceph 20 raises no health check for them."""

    def __init__(self, ceph: Ceph) -> None:
        self._ceph = ceph
        self._before = self._logged()

    def _logged(self) -> dict[str, str]:
        entries = self._ceph.get("log", "last", str(LOOKED_AT), "error", "cephadm", before_bootstrap=[])
        return {entry["stamp"]: entry["message"] for entry in entries if entry["message"].startswith(OF_OSDS)}

    def first(self) -> str | None:
        return next((boiled_down(text) for stamp, text in self._logged().items() if stamp not in self._before), None)
