"""What the measuring loop asks of anything that it measures."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from cephra.errors import Problems
from cephra.model.results import Result
from cephra.results.recorder import Recorder
from cephra.run.measure.order import Order
from cephra.run.measure.output import Load

Results = Sequence[tuple[Result, Mapping[str, str]]]
"""Results, each with its tools' raw output by file name."""


class PendingVerdict(abc.ABC):
    """An attempt that shows no fault so far, and whose last checks need figures that come some seconds later.

    The loop starts the next load meanwhile.
    """

    @abc.abstractmethod
    def record_as_pending(self, recorder: Recorder) -> None:
        """Store the result at once, as invalid, so that a run that is cut off keeps its figures."""

    @abc.abstractmethod
    def hurry(self) -> None:
        """Ask for the missing figures now, as the loop has nothing else to do."""

    @abc.abstractmethod
    def is_due(self) -> bool:
        """Tell whether the figures are in, or overdue."""

    @abc.abstractmethod
    def conclude(self) -> Result:
        """Make the last checks, and return the result that replaces the stored one."""


class Attempt(NamedTuple):
    """One try at a measurement, ready to start."""

    order: Order
    judge: Callable[[Load], Results | PendingVerdict]
    """Checks what the load gave. It raises if there is nothing to record of a failure."""


class Measurement(abc.ABC):
    """Something that the loop measures with one load, and tries again if need be."""

    label: str
    """Names it in messages."""
    estimate_s: float = 0
    """How long an attempt should take. With zero, the step's own estimate stands."""

    @abc.abstractmethod
    def prepare(self, number: int, cleanup: ExitStack) -> Attempt:
        """Put the data and the cluster in place for the attempt with this number, which counts from 1.

        What is put on `cleanup` is undone once the attempt has been judged, or has failed.
        """

    def summarise(self, results: Sequence[Result]) -> str | None:
        """Word the line of progress for a valid attempt."""
        return None

    def list_problems(self, results: Sequence[Result]) -> list[str]:
        """Say what is wrong with an invalid attempt. Each line names its subject."""
        return [f"{result.name}: {problem}" for result in results for problem in result.problems]

    def would_remove_data(self) -> bool:
        """Tell whether preparing this removes data that earlier measurements need, should they turn out invalid."""
        return False

    def skip_if_needless(self) -> bool:
        """Leave this measurement out if earlier results make it needless. Returns whether it was left out."""
        return False

    def recall_skipped(self) -> Sequence[Measurement]:
        """Give back the measurements that may have been skipped on the strength of an attempt that proved invalid."""
        return ()


class UnmeasuredLoad(Measurement):
    """A load that only writes data. It leaves no result, and is repeated if a tool fails."""

    def __init__(self, order: Order) -> None:
        self.label = order.label
        self._order = order

    def prepare(self, number: int, cleanup: ExitStack) -> Attempt:
        return Attempt(self._order, self._judge)

    def _judge(self, load: Load) -> Results:
        if load.problems:
            raise Problems(load.problems)
        return []
