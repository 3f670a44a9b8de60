"""Collects the points of a CBT job, and the sizes of the images and objects that they need."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.formats.importers.cbt_sweeps import FixedSettings, Point, format_exact_size
from cephra.formats.importers.imported import Imported
from cephra.formats.importers.section import Section
from cephra.plan.cluster.sizing import OBJECT

SECTOR_SIZE = 512
MAX_BLOCK_SIZE = 128 * 2**20
MAX_CAUSES_SHOWN = 3

WorkloadSettings = dict[str, str | int | None]
"""Keys of a workload that take no list. None leaves a key at cephra's default."""


def freeze_settings(settings: WorkloadSettings) -> FixedSettings:
    """Return the settings that have a value, in the form that a `Point` holds."""
    return tuple((key, value) for key, value in settings.items() if value is not None)


class PointCollection:
    """The points that carry over from one job."""

    def __init__(self, imported: Imported) -> None:
        self._imported = imported
        self.points: dict[Point, None] = {}
        """Each point once, in the job's order."""
        self.image_sizes: dict[int, str] = {}
        """Each size of an image in bytes, with the key of the job that gave it."""
        self.object_data_sizes: set[int] = set()
        """The total bytes of objects or files that each benchmark uses."""
        self._drop_reasons: set[str] = set()

    def add(self, point: Point, test: Section) -> bool:
        """Add the point of a test, unless cephra cannot use its block size. Return whether it carries over."""
        is_valid_block = point.block_size % SECTOR_SIZE == 0 and point.block_size <= MAX_BLOCK_SIZE
        if dict(point.fixed)["tool"] != "s3" and not is_valid_block:
            where = test.locate("op_size")
            self.drop(f"{where} {point.block_size}", "a block is a multiple of 512 bytes, up to 128 MiB")
            return False
        if point in self.points:
            difference = "its lists give some points more than once; each is measured once"
            self._imported.note_difference(test.where, difference)
        self.points[point] = None
        return True

    def drop(self, key: str, why: str) -> None:
        """Report that whole points are left out because of a key."""
        reason = f"its points are left out: {why}"
        self._drop_reasons.add(reason)
        self._imported.leave_out(key, reason)

    def require_points(self) -> None:
        """Refuse a job of which no point carries over, with the reasons that dropped points if there are any."""
        if self.points:
            return
        left_out = self._imported.left_out
        reasons = [reason for reason in left_out if reason in self._drop_reasons] or list(left_out)
        lines = ["no point of it carries over"]
        for reason in reasons[:MAX_CAUSES_SHOWN]:
            first_key = next(iter(left_out[reason]))
            lines.append(f"{first_key}: {reason}")
        raise CephraError("\n  ".join(lines))

    def put_data_sizes(self) -> None:
        """Put the largest size of images, and that of objects, into the site. Each is one RADOS object at least."""
        if self.image_sizes:
            size = max(*self.image_sizes, OBJECT)
            self._imported.put("benchmark", "images", "size", value=format_exact_size(size))
        if len(self.image_sizes) > 1:
            for where in self.image_sizes.values():
                self._imported.note_difference(where, "all images have one size, the largest that the job gives")
        if self.object_data_sizes:
            size = max(*self.object_data_sizes, OBJECT)
            self._imported.put("benchmark", "objects", "size", value=format_exact_size(size))
