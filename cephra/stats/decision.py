"""Whether a change is shown to be within a limit, shown to be a loss, or neither."""

from __future__ import annotations

import math
from dataclasses import dataclass

from cephra.stats.significance import find_t


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one figure's change, and what it is held to. Changes are logarithms, and a loss is positive."""

    slowdown: float
    iteration_variance: float
    iterations: int
    fixed_variance: float
    """From drift and from the baseline. More iterations do not shrink it."""
    freedom: float
    limit: float
    """The measured slowdown may be this much. It is negative if a gain is asked for."""
    excluded: float
    """A pass must rule out a true slowdown of this much."""
    false_alarm: float
    """The accepted chance that this one figure fails although nothing has changed."""
    false_pass: float
    """The accepted chance that it passes although the true slowdown is `excluded`."""
    newest_lead: float = 0
    """By how much the newest baseline run is better than the mean of all."""
    is_loss_throughout: bool = False
    """Whether the run is uneven, and even its best part is a loss that is shown."""

    @property
    def error(self) -> float:
        """The standard error of the slowdown."""
        return math.sqrt(self.fixed_variance + self.iteration_variance / self.iterations)

    @property
    def largest_hidden(self) -> float:
        """The largest true slowdown that the measurement does not rule out."""
        return self.slowdown + find_t(self.freedom, self.false_pass) * self.error

    @property
    def smallest_shown(self) -> float:
        """The measured slowdown beyond which the figure fails."""
        beyond_noise = min(self.limit, 0) + find_t(self.freedom, self.false_alarm) * self.error
        return max(beyond_noise, self.limit)

    @property
    def is_behind_newest(self) -> bool:
        """Whether the loss from the newest baseline run alone is nearer to `excluded` than to the limit.

        That run may be the first of a new level, which the older runs then dilute.
        """
        return self.slowdown + self.newest_lead > (self.limit + self.excluded) / 2

    def decide(self) -> bool | None:
        """Give True for a pass, False for a loss that is shown, and None if neither is."""
        if self.slowdown > self.smallest_shown or self.is_loss_throughout:
            return False
        if self.slowdown <= self.limit and self.largest_hidden <= self.excluded and not self.is_behind_newest:
            return True
        return None
