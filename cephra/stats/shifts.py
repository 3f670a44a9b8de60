"""Where a figure changed its level over many runs, at once or slowly. docs/design/trends.md gives the method."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cephra.stats import significance
from cephra.stats.noise import Sample
from cephra.stats.wander import LEAST_VARIANCE, Floats, Runs

# How the chance of a false alarm is divided among the kinds of change.
NEWEST_RUN_SHARE = 0.3
STEP_SHARE = 0.3
DIP_SHARE = 0.15
WHOLE_SLOPE_SHARE = 0.1
OPEN_SLOPE_SHARE = 0.1
CLOSED_SLOPE_SHARE = 0.05

SHORTEST_SLOPE = 5
"""A slow change takes at least so many runs."""
MOST_CHANGES = 20
LOOK_AHEAD = 4
"""Several changes can pass for noise until all are fitted, so the search tries so many more than have proved true."""
NOTHING_LEFT = 1e-6
"""A change with less than this sum of squares beside the others is one of them, or follows from them."""


class Shift(NamedTuple):
    """A change of level, by the indexes of the runs."""

    first: int
    """The first run that has left the old level."""
    last: int
    """The first run at the new level. For a sudden change that is `first`."""
    before: float
    after: float


class Seen(NamedTuple):
    """The logarithms of the smallest sudden changes that would be found, nine times in ten."""

    in_newest_run: float
    lasting: float
    """For one in the middle of the runs at the newest level."""


@dataclass(frozen=True)
class Course:
    """What a figure did over the runs."""

    levels: list[float]
    """The figure in each run, without its noise."""
    shifts: list[Shift]
    seen: Seen | None
    """None if nothing is known of the noise, so that no change could be found."""


class _Change(NamedTuple):
    """The runs from `first` up to but without `end` stand apart from the others, or lie on a slope."""

    is_slope: bool
    first: int
    end: int

    def make_shape(self, count: int) -> Floats:
        """Give the share of the change that each run has."""
        runs = np.arange(count)
        if self.is_slope:
            return np.clip((runs - self.first + 1) / (self.end - self.first), 0, 1)
        return ((runs >= self.first) & (runs < self.end)).astype(float)


def trace(samples: Sequence[Sample], smallest_effect: float, level: float = significance.LEVEL) -> Course:
    """Find the changes of one figure, from its runs, oldest first. `level` is the chance of a false one."""
    search = _Search(Runs(samples), math.log1p(smallest_effect), level)
    changes = search.drop_unproven(search.move_into_place(search.add_changes()))
    count = len(samples)
    design = np.column_stack([np.ones(count), *(change.make_shape(count) for change in changes)])
    sizes = np.linalg.lstsq(design, search.runs.levels, rcond=None)[0]
    levels = [math.exp(math.fsum(row * sizes)) for row in design]
    return Course(levels, _list_shifts(changes, sizes[1:], levels), search.find_smallest_seen(changes))


def _list_shifts(changes: Sequence[_Change], sizes: Floats, levels: Sequence[float]) -> list[Shift]:
    """Make a shift of each slope, and of each run at which a stretch begins or ends."""
    shifts = []
    jumps: dict[int, float] = {}
    for change, size in zip(changes, sizes, strict=True):
        if change.is_slope:
            before = levels[change.first - 1]
            shifts.append(Shift(change.first, change.end - 1, before, before * math.exp(size)))
            continue
        jumps[change.first] = jumps.get(change.first, 0) + size
        if change.end < len(levels):
            jumps[change.end] = jumps.get(change.end, 0) - size
    shifts += [Shift(run, run, levels[run - 1], levels[run - 1] * math.exp(jump)) for run, jump in jumps.items()]
    return sorted(shifts)


@dataclass(frozen=True)
class _Search:
    """Chooses the changes that explain a row of runs."""

    runs: Runs
    least_size: float
    level: float

    @property
    def count(self) -> int:
        return len(self.runs.levels)

    def add_changes(self) -> list[_Change]:
        """Add one change after another, and keep those up to where their joint proof was strongest."""
        changes: list[_Change] = []
        proof = 0.0
        best_proof = 0.0
        kept = 0
        while len(changes) < min(kept + LOOK_AHEAD, MOST_CHANGES) and self.runs.can_test(len(changes) + 1):
            change = self._choose(changes)
            if change is None:
                break
            proof += self._measure_proof(change, changes)
            changes.append(change)
            if proof > best_proof:
                best_proof = proof
                kept = len(changes)
        return changes[:kept]

    def move_into_place(self, changes: Sequence[_Change]) -> list[_Change]:
        """Choose each change anew beside the others. The first ones were chosen while the later were unknown."""
        placed = list(changes)
        for index in range(len(placed)):
            placed[index] = self._choose(placed[:index] + placed[index + 1 :]) or placed[index]
        return placed

    def drop_unproven(self, changes: Sequence[_Change]) -> list[_Change]:
        """Drop the weakest change until each is proved beside the others, and is large enough to count."""
        kept = list(changes)
        while kept:
            proofs = {
                change: self._measure_proof(change, [other for other in kept if other != change]) for change in kept
            }
            weakest = min(kept, key=proofs.__getitem__)
            if proofs[weakest] > 0:
                break
            kept.remove(weakest)
        return kept

    def find_smallest_seen(self, changes: Sequence[_Change]) -> Seen | None:
        """Say how large a sudden change would have had to be, beside those that were found."""
        newest = self.count - 1
        edges = [edge for change in changes for edge in (change.first, change.end) if edge < newest]
        middle = (max(edges, default=0) + self.count) // 2
        if not self.runs.can_test(1):
            return None
        return Seen(self._find_smallest_step(newest, changes), self._find_smallest_step(middle, changes))

    def _find_smallest_step(self, first: int, changes: Sequence[_Change]) -> float:
        """Give the smallest step at one run that would be found. Changes that leave no room to test it are left out."""
        step = _Change(is_slope=False, first=first, end=self.count)
        shape = step.make_shape(self.count)
        others: list[Floats] = []
        for other in self._make_shapes(changes):
            design = np.column_stack([np.ones(self.count), shape, *others, other])
            if self.runs.can_test(len(others) + 2) and np.linalg.matrix_rank(design) == design.shape[1]:
                others.append(other)
        return self.runs.test(shape, others).find_smallest_seen(self._get_level(step), self.least_size)

    def _make_shapes(self, changes: Sequence[_Change]) -> list[Floats]:
        return [change.make_shape(self.count) for change in changes]

    def _get_level(self, change: _Change) -> float:
        return self.level * float(_divide_level(self.count, change.is_slope)[change.first, change.end])

    def _measure_proof(self, change: _Change, others: Sequence[_Change]) -> float:
        """Give the logarithm of how many times a change's p-value is below its level. Above zero it is proved."""
        outcome = self.runs.test(change.make_shape(self.count), self._make_shapes(others))
        proof = math.log(self._get_level(change) / max(outcome.p, sys.float_info.min))
        return proof if abs(outcome.size) >= self.least_size else min(proof, 0)

    def _choose(self, others: Sequence[_Change]) -> _Change | None:
        """Choose the change that best explains what the others leave, if any is large enough to count."""
        candidates = []
        for is_slope in (False, True):
            scores = functools.reduce(np.logaddexp, self._score_all(others, is_slope))
            first, end = np.unravel_index(scores.argmax(), scores.shape)
            candidates.append((scores[first, end], _Change(is_slope, int(first), int(end))))
        score, change = max(candidates)
        return change if score > -math.inf else None

    def _score_all(self, others: Sequence[_Change], is_slope: bool) -> Iterator[Floats]:
        """For each degree of wandering, give the log-likelihood of every change of one kind, by `first` and `end`.

        Each change is the difference of two that last to the newest run, so the products of those are all it takes.
        """
        shares = _divide_level(self.count, is_slope)
        design = np.column_stack([np.ones(self.count), *self._make_shapes(others)])
        freedom = self.count - design.shape[1] - 1
        places = np.arange(self.count + 1)
        lengths = np.maximum(places - places[:, None], 1) if is_slope else 1
        for wander in self.runs.wanders:
            weighted = wander.inverse @ design
            information = design.T @ weighted
            beside_others = wander.inverse - weighted @ np.linalg.solve(information, weighted.T)
            products = _sum_to_newest(_sum_to_newest(beside_others, is_slope).T, is_slope)
            with_runs = _sum_to_newest(beside_others @ self.runs.levels, is_slope)
            squares = (products.diagonal() + products.diagonal()[:, None] - 2 * products) / lengths**2
            is_new = squares > NOTHING_LEFT
            squares = np.where(is_new, squares, 1)
            sizes = (with_runs[:, None] - with_runs) / lengths / squares

            unexplained = self.runs.levels @ beside_others @ self.runs.levels - sizes**2 * squares
            volume = wander.log_determinant + np.linalg.slogdet(information).logabsdet
            scores = -(volume + (freedom + 1) * np.log(np.maximum(unexplained, LEAST_VARIANCE))) / 2
            is_allowed = is_new & (shares > 0) & (np.abs(sizes) >= self.least_size)
            yield np.where(is_allowed, scores + np.log(np.where(is_allowed, shares, 1)), -math.inf)


def _sum_to_newest(rows: Floats, is_slope: bool) -> Floats:
    """Multiply rows by the shape of each step, or each slope of one a run, that lasts to the newest run.

    The result has a row for each run at which one can begin, and then a row of zeros.
    """
    sums = np.cumsum(rows[::-1], axis=0)
    if is_slope:
        sums = np.cumsum(sums, axis=0)
    return np.concatenate([sums[::-1], np.zeros_like(sums[:1])])


@functools.lru_cache(maxsize=8)
def _divide_level(count: int, is_slope: bool) -> Floats:
    """Give each change of one kind its share of the chance of a false alarm, by `first` and `end`."""
    first, end = np.indices((count + 1, count + 1))
    is_possible = (first > 0) & (end - first >= (SHORTEST_SLOPE if is_slope else 1))
    is_open = is_possible & (end == count)
    is_closed = is_possible & (end < count)
    if is_slope:
        kinds = [
            (is_open & (first == 1), WHOLE_SLOPE_SHARE),
            (is_open, OPEN_SLOPE_SHARE),
            (is_closed, CLOSED_SLOPE_SHARE),
        ]
    else:
        kinds = [(is_open & (first == count - 1), NEWEST_RUN_SHARE), (is_open, STEP_SHARE), (is_closed, DIP_SHARE)]
    shares = np.zeros(first.shape)
    for is_of_kind, share in kinds:
        shares += share * is_of_kind / max(is_of_kind.sum(), 1)
    return shares
