"""Keeps all that cephra logs during an orchestration in its run folder, whatever Salt's own log level is."""

from __future__ import annotations

import contextlib
import logging
from pathlib import Path

from cephra import files

NAME = "debug.log"


class DebugLog(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        self.folder: Path | None = None
        """The run folder. Until there is one, the lines are held back."""
        self._held: list[str] = []

    def __enter__(self) -> None:
        logger = logging.getLogger("cephra")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(self)

    def __exit__(self, *_: object) -> None:
        logging.getLogger("cephra").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._held.append(f"{self.format(record)}\n")
        if self.folder:
            lines = "".join(self._held)
            self._held = []
            # A full disk is for the recorder to report.
            with contextlib.suppress(OSError):
                files.append(self.folder / NAME, lines.encode(errors="replace"))
