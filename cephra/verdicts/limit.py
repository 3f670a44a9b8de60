"""How much worse a figure may get, and how much worse a pass must rule out."""

from __future__ import annotations

import math
from typing import NamedTuple

from cephra.model.figures import Compared
from cephra.stats.significance import WIDEST

TAIL_ERRORS = 4
"""The tail may rise by so many of the standard errors that the baseline runs lead one to expect."""
LEAST_TAIL_LIMIT = 0.1
MOST_TAIL_LIMIT = 0.5
"""However noisy the tail is, a pass rules out that it has doubled, unless the user allows more."""


class Limit(NamedTuple):
    """Two losses, each as a share of the baseline's figure."""

    allowed: float
    excluded: float


def set_limit(figure: Compared, share: float, usual_error: float) -> Limit:
    """Give a figure's limit, from the share that the user allows. A negative share asks for a gain."""
    if share < 0:
        return Limit(share, 0)
    if figure == "iops":
        # No rate can lose twice a large share, so half of what the limit leaves must be ruled out then.
        return Limit(share, min(2 * share, (1 + share) / 2))
    if figure == "lat_mean_s":
        return Limit(share, 2 * share)
    suits_noise = min(max(TAIL_ERRORS * usual_error, LEAST_TAIL_LIMIT), MOST_TAIL_LIMIT)
    allowed = max(share, suits_noise)
    return Limit(allowed, 2 * allowed)


def convert_to_slowdown(figure: Compared, loss: float) -> float:
    """Turn the share by which a rate falls, or a latency rises, into a logarithm."""
    if figure != "iops":
        return math.log1p(loss)
    return -math.log1p(-loss) if loss < 1 else math.inf


def convert_to_loss(figure: Compared, slowdown: float) -> float:
    """Turn a logarithm into the share by which a rate falls, or a latency rises."""
    slowdown = min(slowdown, WIDEST)
    return -math.expm1(-slowdown) if figure == "iops" else math.expm1(slowdown)
