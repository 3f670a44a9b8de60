"""fio on bare drives, and on the volumes that are about to become OSDs. No workload can name these drivers.

Both write to devices. So they take a device's path only from the host, which inspects the drive afresh and refuses one
that holds anything.
"""

from __future__ import annotations

from collections.abc import Mapping

from cephra.drivers.base import FIO, BaseDriver, Host, Program
from cephra.drivers.task import Request, Task
from cephra.tools import fio

READING_MODES = ("read", "randread")


class BareDrive(BaseDriver):
    """Runs one fio test on a blank drive."""

    kind = "drive"

    @classmethod
    def make_request(
        cls, name: str, path: str, drive_id: str, fsid: str, span: int | None, test: Mapping[str, object]
    ) -> Request:
        """Ask for `test` on the first `span` bytes of a drive, or on all of it."""
        return {"kind": cls.kind, "name": name, "path": path, "id": drive_id, "fsid": fsid, "span": span, "test": test}

    def prepare(self, request: Request, host: Host) -> Task:
        test = request["test"]
        writes = test["mode"] not in READING_MODES
        extent = host.claim_blank_drive(request["path"], request["id"], request["fsid"], request["span"], writes)
        argv = fio.build_for_drive(test, extent.path, extent.offset, extent.length)
        return Task(request["name"], argv, fio.Reader(), ramp_s=test.get("ramp_s", 0))

    def program(self, request: Request) -> Program:
        return FIO


class FreeVolume(BaseDriver):
    """Fills a volume that cephra made for an OSD, and that has none yet."""

    kind = "free-volume"

    @classmethod
    def make_request(cls, name: str, path: str, drive_id: str, fsid: str, span: int | None, volume: str) -> Request:
        """Ask for one pass of writes over `volume`, which lies on the drive at `path`."""
        drive = {"path": path, "id": drive_id, "fsid": fsid}
        return {"kind": cls.kind, "name": name, **drive, "span": span, "volume": volume}

    def prepare(self, request: Request, host: Host) -> Task:
        extent = host.claim_free_volume(
            request["path"], request["id"], request["fsid"], request["span"], request["volume"]
        )
        argv = fio.build_for_drive(fio.FILL, extent.path, extent.offset, extent.length)
        return Task(request["name"], argv, fio.Reader())

    def program(self, request: Request) -> Program:
        return FIO
