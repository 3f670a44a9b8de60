"""The site's logo. A run keeps a copy, so that its report needs nothing outside its folder."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from pathlib import Path

from cephra.errors import CephraError
from cephra.ra.sections.site import Report

TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}
LARGEST = 2**20


@dataclass(frozen=True)
class Logo:
    """An image file's type and content."""

    suffix: str
    data: bytes

    @classmethod
    def read_from_site(cls, report: Report, folder: Path) -> Logo | None:
        """Read the file that `report.logo` names, if it names one. A relative path starts from `folder`."""
        if report.logo is None:
            return None
        path = folder / report.logo
        if not path.is_file():
            raise CephraError(f"cephra.report.logo: there is no file {path}")
        if path.suffix.lower() not in TYPES or path.stat().st_size > LARGEST:
            raise CephraError(f"cephra.report.logo: {path} should be a PNG, JPEG or SVG file of at most 1 MiB")
        return cls(path.suffix.lower(), path.read_bytes())

    @classmethod
    def read_from_run(cls, folder: Path) -> Logo | None:
        """Read the copy in a run's folder, if there is one."""
        for path in folder.glob("logo.*"):
            if path.suffix in TYPES:
                return cls(path.suffix, path.read_bytes())
        return None

    def keep(self, folder: Path) -> None:
        """Write a copy into a run's folder."""
        (folder / f"logo{self.suffix}").write_bytes(self.data)

    @property
    def url(self) -> str:
        """The image as a data URL, so that a page needs no other file."""
        return f"data:{TYPES[self.suffix]};base64,{base64.b64encode(self.data).decode()}"
