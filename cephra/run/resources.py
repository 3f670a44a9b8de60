"""What a command holds until it ends: the cluster's lock, the connection to the master, and its run."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cephra.master.fleet import Fleet
from cephra.master.frozen import Frozen
from cephra.results.run import Run
from cephra.run.debug_log import DebugLog
from cephra.run.live_page import LivePage
from cephra.run.sampling.reporter import Reporter
from cephra.run.signals import Signals

if TYPE_CHECKING:
    from cephra.run.context import Measuring


@dataclass(frozen=True)
class Control:
    """What comes with the cluster's lock."""

    fleet: Fleet
    frozen: Frozen


@dataclass(frozen=True)
class Events:
    """The id under which a command's events reach InfluxDB. If the command measures, its run gets that id."""

    run_id: str
    reporter: Reporter


@dataclass(frozen=True)
class OpenRun:
    context: Measuring
    """As it was when the run was opened."""
    page: LivePage


class Resources:
    """Steps acquire these, and the orchestration releases them, also when a step fails halfway."""

    def __init__(self) -> None:
        self.to_release = contextlib.ExitStack()
        self.signals = Signals()
        self.debug_log = DebugLog()
        self.secrets: set[str] = set()
        """Those of all settings that the command has used. They are masked in every message."""
        self.control: Control | None = None
        self.unfinished_run: Run | None = None
        """The run that this command resumes, or would resume if it were no dry run."""
        self.events: Events | None = None
        self.open_run: OpenRun | None = None
        self.run_is_closed = False
        """Whether the report has marked the open run as complete."""
