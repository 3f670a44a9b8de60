"""What a run that goes on is doing, for the top of its page: its status, its log and its last minutes of samples."""

from __future__ import annotations

import collections
import gzip
import json
import time
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cephra.model.figures import DIRECTIONS
from cephra.results import record
from cephra.tools.sysfs import read

RECENT_S = 300
LOG_LINES = 12
IOPS = "Operations a second"
LATENCY = "Mean latency, ms"
CPU = "CPU of the busiest host, %"
OSD_HOSTS = "OSD hosts"
OTHER_HOSTS = "others"


class Reading(NamedTuple):
    """One value of one line in a chart, such as the `IOPS` of `read` at one second."""

    figure: str
    line: str
    time: float
    value: float


@dataclass(frozen=True)
class Progress:
    """The state of a run at one moment."""

    time: float
    status: str
    log: str
    readings: list[Reading]
    """The readings of the last minutes. Of several hosts' readings at one second, only the greatest is kept."""


class ProgressReader:
    """Reads a run's progress again and again. Of the samples, it reads only what was added since the last time."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder
        self._bytes_read: dict[Path, int] = {}
        self._readings: collections.deque[Reading] = collections.deque()

    def read(self, osd_hosts: Collection[str]) -> Progress:
        """Return the progress as it is now."""
        now = time.time()
        for path in sorted(self._folder.glob("samples/*.gz")):
            status = path.stat()
            if status.st_mtime > now - RECENT_S and status.st_size > self._bytes_read.get(path, 0):
                self._read_new_samples(path, osd_hosts)
        while self._readings and self._readings[0].time < now - RECENT_S:
            self._readings.popleft()
        log = read(self._folder / record.PROGRESS_LOG).splitlines()[-LOG_LINES:]
        return Progress(now, read(self._folder / record.PROGRESS_STATUS), "\n".join(log), self._list_greatest())

    def _list_greatest(self) -> list[Reading]:
        greatest: dict[tuple[str, str, float], Reading] = {}
        for reading in self._readings:
            key = (reading.figure, reading.line, reading.time)
            if key not in greatest or reading.value > greatest[key].value:
                greatest[key] = reading
        return list(greatest.values())

    def _read_new_samples(self, path: Path, osd_hosts: Collection[str]) -> None:
        position = self._bytes_read.get(path, 0)
        with path.open("rb") as stream:
            stream.seek(position)
            data = stream.read()
        try:
            lines = gzip.decompress(data).splitlines()
        except (EOFError, OSError, zlib.error):
            return  # caught in the middle of a write
        self._bytes_read[path] = position + len(data)

        for sample in map(json.loads, lines):
            if "host" in sample:
                hosts = OSD_HOSTS if sample["host"] in osd_hosts else OTHER_HOSTS
                self._readings.append(Reading(CPU, hosts, sample["time"], 100 * sample["cpu"]))
            for direction in DIRECTIONS:
                rates = sample.get(direction)
                if rates:
                    latency_ms = 1000 * (rates["lat_mean_s"] or 0)
                    self._readings.append(Reading(IOPS, direction, sample["time"], rates["iops"]))
                    self._readings.append(Reading(LATENCY, direction, sample["time"], latency_ms))
