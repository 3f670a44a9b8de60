"""The last minutes of a run that goes on, for its page."""

from __future__ import annotations

import collections
import gzip
import json
import time
import zlib
from collections.abc import Collection
from pathlib import Path

from cephra.tools.results import DIRECTIONS

SHOWN_S = 300
CPU = "CPU of the busiest host, %"

Series = dict[str, dict[str, list[tuple[float, float]]]]


class Recent:
    """Reads only what was added to the samples since the last look."""

    def __init__(self, folder: Path, osd_hosts: Collection[str]) -> None:
        self._folder, self._osd_hosts = folder / "samples", set(osd_hosts)
        self._read: dict[Path, int] = {}
        self._values: collections.deque[tuple[float, str, str, float]] = collections.deque()

    def series(self) -> Series:
        now = time.time()
        for path in sorted(self._folder.glob("*.gz")):
            if (status := path.stat()).st_mtime > now - SHOWN_S and status.st_size > self._read.get(path, 0):
                self._take(path)
        while self._values and self._values[0][0] < now - SHOWN_S:
            self._values.popleft()
        worst: dict[tuple[str, str, float], float] = {}
        for at, title, name, value in self._values:
            worst[title, name, at] = max(worst.get((title, name, at), 0), value)
        found: Series = {}
        for (title, name, at), value in worst.items():
            found.setdefault(title, {}).setdefault(name, []).append((now - at, value))
        return dict(sorted(found.items(), key=lambda item: item[0] == CPU))

    def _take(self, path: Path) -> None:
        with path.open("rb") as stream:
            stream.seek(self._read.get(path, 0))
            data = stream.read()
        try:
            rows = map(json.loads, gzip.decompress(data).splitlines())
        except (EOFError, OSError, zlib.error):
            return  # caught in the middle of a write
        self._read[path] = self._read.get(path, 0) + len(data)
        for row in rows:
            if "host" in row:
                name = "OSD hosts" if row["host"] in self._osd_hosts else "others"
                self._values.append((row["time"], CPU, name, 100 * row["cpu"]))
            for way in (way for way in DIRECTIONS if row.get(way)):
                self._values.append((row["time"], "IOPS", way, row[way]["iops"]))
                self._values.append((row["time"], "Mean latency, ms", way, 1000 * (row[way]["lat_mean_s"] or 0)))
