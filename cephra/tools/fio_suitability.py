"""Whether fio would act on a workload's further options. What it refuses or ignores is refused in the plan."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

RBD_ONLY = {"busy_poll": "only fio's rbd engine has it"}
LIBAIO_ONLY = {
    "userspace_reap": "only fio's libaio engine has it",
    "fdatasync": "fio's rbd engine fails on it; use `flush_every`",
    "sync": "fio's rbd engine opens no file, and so ignores it; use `flush_every: 1`",
    "iodepth_batch": "fio's rbd engine submits each I/O at once",
    "iodepth_batch_submit": "fio's rbd engine submits each I/O at once",
    "iodepth_batch_complete_max": "fio's rbd engine takes all I/Os that are complete",
}
BLOCK_LAYER = ("prio", "prioclass")
RANDOM = ("blockalign", "percentage_random", "random_generator")
WRITING = (
    "fdatasync",
    "sync",
    "buffer_compress_chunk",
    "buffer_pattern",
    "dedupe_percentage",
    "refill_buffers",
    "scramble_buffers",
    "zero_buffers",
)
NOT_WITH_DISCARDS = ("blockalign", "percentage_random", "offset")
NEEDS = {
    "thinktime_spin": "thinktime",
    "thinktime_blocks": "thinktime",
    "thinktime_iotime": "thinktime",
    "cpus_allowed_policy": "cpus_allowed",
}
"""fio ignores each of these options without the other one."""
SWITCH = ("0", "1", "false", "true")
CHOICES = {
    **dict.fromkeys(("serialize_overlap", "refill_buffers", "scramble_buffers", "zero_buffers", "busy_poll"), SWITCH),
    "userspace_reap": SWITCH,
    "sync": (*SWITCH, "none", "sync", "dsync"),
    "random_generator": ("tausworthe", "tausworthe64", "lfsr"),
    "cpus_allowed_policy": ("shared", "split"),
}
RANGES = {"nice": (-20, 19), "prio": (0, 7), "prioclass": (0, 3), "dedupe_percentage": (0, 100)}
ALIGNMENTS = ("blockalign", "iomem_align")
SECTOR = 512


@dataclass(frozen=True)
class Engine:
    """One of fio's I/O engines."""

    unsuitable: Mapping[str, str]
    """The options that it refuses or ignores, each with the reason."""
    needs_whole_sectors: bool = False
    """Whether it does direct I/O through the kernel, which must be aligned."""


RBD = Engine(LIBAIO_ONLY)
LIBAIO = Engine(RBD_ONLY, needs_whole_sectors=True)


@dataclass(frozen=True)
class Job:
    """What decides whether an option has an effect."""

    engine: Engine
    is_on_file: bool
    has_block_layer: bool
    """Whether its I/O passes a block device of the load host."""
    mode: str
    options: Mapping[str, Any]
    """The workload's options, with fio's own under `fio`."""

    @property
    def given(self) -> Mapping[str, str]:
        """The further options for fio."""
        return dict(self.options.get("fio", {}))

    @property
    def is_random(self) -> bool:
        return self.mode.startswith("rand")

    @property
    def discards(self) -> bool:
        return self.mode.endswith("trim")

    @property
    def writes(self) -> bool:
        return self.mode.endswith(("write", "rw"))

    def is_on(self, name: str) -> bool:
        """Tell whether one of the further options is given, and is not switched off."""
        return self.given.get(name, "0") not in ("0", "false")


def find_unsuitable_option(job: Job) -> str | None:
    """Say why one of the job's further options cannot be used, if one cannot."""
    for name, value in job.given.items():
        reason = (
            _check_engine(name, job)
            or _check_mode(name, job)
            or _check_other_options(name, job)
            or _check_value(name, value, job)
        )
        if reason:
            return f"fio's `{name}` cannot be used here: {reason}"
    return None


def _check_engine(name: str, job: Job) -> str | None:
    if name in BLOCK_LAYER and not job.has_block_layer:
        return "it sets a priority in the kernel's block layer, which this tool's I/O does not pass"
    if name == "offset" and job.is_on_file:
        return "fio would extend each file by it, beyond the data that was written and planned for"
    return job.engine.unsuitable.get(name)


def _check_mode(name: str, job: Job) -> str | None:
    if name == "rw_sequencer":
        return "it acts only on a mode such as randread:8, which no workload has; use `percentage_random`"
    if name in NOT_WITH_DISCARDS and job.discards:
        return "discards must meet each block of an image once"
    if name in RANDOM and not job.is_random:
        return "it goes with a random mode"
    if name in WRITING and not job.writes:
        return "it goes with a mode that writes data"
    if name == "serialize_overlap" and not (job.writes or job.discards):
        return "it goes with a mode that changes data"
    if name == "randseed" and job.mode in ("read", "trim") and "sizes" not in job.options:
        return "nothing in this mode is random"
    return None


def _check_other_options(name: str, job: Job) -> str | None:
    is_reducible = bool(job.options.get("compressible")) or job.is_on("dedupe_percentage")
    reaps_without_waiting = "0" in (job.given.get(f"iodepth_batch_complete{end}") for end in ("", "_min"))
    if name in NEEDS and NEEDS[name] not in job.given:
        return f"fio ignores it without `{NEEDS[name]}`"
    if name == "userspace_reap" and job.is_on(name) and not reaps_without_waiting:
        return "fio ignores it without `iodepth_batch_complete_min: 0`"
    if name == "buffer_compress_chunk" and not is_reducible:
        return "fio ignores it without `compressible` or `dedupe_percentage`"
    if name == "zero_buffers" and job.is_on(name) and (is_reducible or "buffer_pattern" in job.given):
        return "fio ignores it beside `compressible`, `dedupe_percentage` or `buffer_pattern`"
    if name == "random_generator" and job.options.get("skew", "").startswith(("zipf", "pareto", "normal")):
        return "this `skew` has a generator of its own"
    if name == "offset" and not job.is_random and job.options.get("jobs_per_image", 1) > 1:
        return "each sequential job of an image has an offset of its own"
    return None


def _check_value(name: str, value: str, job: Job) -> str | None:
    if name in CHOICES and value not in CHOICES[name]:
        return f"{value} is none of {', '.join(CHOICES[name])}"
    if name in RANGES:
        lowest, highest = RANGES[name]
        if not re.fullmatch(r"-?\d+", value) or not lowest <= int(value) <= highest:
            return f"{value} is not a whole number from {lowest} to {highest}"
    if name in ALIGNMENTS and job.engine.needs_whole_sectors and value.isdigit() and int(value) % SECTOR:
        return f"direct I/O needs a multiple of {SECTOR}"
    return None
