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
    suffix: str
    data: bytes

    @classmethod
    def of_site(cls, report: Report, folder: Path) -> Logo | None:
        if report.logo is None:
            return None
        if not (path := folder / report.logo).is_file():
            raise CephraError(f"cephra.report.logo: there is no file {path}")
        if path.suffix.lower() not in TYPES or path.stat().st_size > LARGEST:
            raise CephraError(f"cephra.report.logo: {path} should be a PNG, JPEG or SVG file of at most 1 MiB")
        return cls(path.suffix.lower(), path.read_bytes())

    @classmethod
    def of_run(cls, folder: Path) -> Logo | None:
        return next(
            (cls(path.suffix, path.read_bytes()) for path in folder.glob("logo.*") if path.suffix in TYPES), None
        )

    def keep(self, folder: Path) -> None:
        (folder / f"logo{self.suffix}").write_bytes(self.data)

    @property
    def url(self) -> str:
        return f"data:{TYPES[self.suffix]};base64,{base64.b64encode(self.data).decode()}"
