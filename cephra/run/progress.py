"""What the terminal shows while a run goes on: a live status line, or plain lines when piped."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cephra import files
from cephra.results.record import PROGRESS_LOG, PROGRESS_STATUS
from cephra.units import time_text

PLAIN_INTERVAL_S = 10
"""In the run folder, for `cephra watch`: the lines that stay, and what is going on now."""


class Progress:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = Console(file=stream, highlight=False)
        self._live: Live | None = None
        self._stage = self._step = self._doing = self._figures = ""
        self._started = self._printed = self._step_due = time.monotonic()
        self._later_s = 0.0
        self._folder: Path | None = None
        self._unlogged = ""

    def mirror(self, folder: Path) -> None:
        self._folder = folder

    def begin(self, stage: str, step: str, seconds: float, later_s: float) -> None:
        """`seconds` is the estimate for this step, and `later_s` for all after it."""
        self._stage, self._step, self._doing, self._figures = stage, step, "", ""
        self._later_s = later_s
        self.expect(seconds)
        self._printed = time.monotonic()
        self._publish()
        if self._stream.isatty() and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console,
                get_renderable=self._status,
                refresh_per_second=2,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()

    def end(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def expect(self, seconds: float) -> None:
        """This step has about so long to go."""
        self._step_due = time.monotonic() + seconds

    def then(self, seconds: float) -> None:
        """So much more comes after what `expect` is told of."""
        self._later_s = seconds

    def doing(self, what: str) -> None:
        if what != self._doing:
            self._doing, self._figures = what, ""
            self._publish()
            self._plain()

    def figures(self, text: str) -> None:
        self._figures = text
        self._publish()
        if time.monotonic() - self._printed > PLAIN_INTERVAL_S:
            self._plain()

    def line(self, text: str, style: str = "") -> None:
        """A line that stays."""
        self._unlogged += f"{self._print(text, style)}{text}\n"
        self._publish()

    def _print(self, text: str, style: str = "") -> str:
        self._printed = time.monotonic()
        minutes, seconds = divmod(int(self._printed - self._started), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02} {self._stage:<9} "
        # A closed pipe or a dropped terminal must not end the run.
        with contextlib.suppress(OSError):
            if self._live:
                self._console.print(Text.assemble((clock, "dim"), (text, style)))
            else:
                print(clock + text, file=self._stream, flush=True)
        return clock

    def _publish(self) -> None:
        if not self._folder:
            return
        with contextlib.suppress(OSError):
            if self._unlogged:
                files.append(self._folder / PROGRESS_LOG, self._unlogged.encode())
                self._unlogged = ""
            (self._folder / PROGRESS_STATUS).write_text(self._status().plain, encoding="utf-8")

    def now(self) -> dict[str, str | float]:
        left, spent = self._left_s(), time.monotonic() - self._started
        return {
            "stage": self._stage,
            "doing": self._doing or self._step,
            "left_s": left,
            "done": spent / (spent + left),
        }

    def _left_s(self) -> float:
        return max(self._step_due - time.monotonic(), 0) + self._later_s

    def _left(self) -> str:
        seconds = self._left_s()
        return f"about {time_text(round(seconds))} left" if seconds >= 1 else ""

    def _plain(self) -> None:
        if not self._live:
            left = self._left()
            self._print(f"  {self._doing}{self._figures and ': '}{self._figures} ...{left and f' ({left})'}")

    def _status(self) -> Text:
        head = Text.assemble((self._stage, "bold cyan"), f"  {self._doing or self._step}  ", (self._left(), "dim"))
        return Text("\n").join([head, Text(f"  {self._figures}", "bold")]) if self._figures else head
