"""Holds one point's figures to fixed limits. A limit is met only if no cache, noise or disturbance explains it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cephra.english import counted
from cephra.model.figures import Compared, Direction, Latency, Rates, name_figure
from cephra.model.results import CephResult, PointResult
from cephra.results.cached_reads import CachedReads
from cephra.results.run import Run
from cephra.results.seconds import Seconds, read_seconds
from cephra.stats import doubts, figures, margin, noise, osd_cache, percentiles
from cephra.tools.results import LEAST_BEYOND, PERCENTILES, add_both_ways, count_needed_ios
from cephra.verdicts.verdict import Verdict

ORDINARY_CACHED_SHARE = 0.1
"""A cache that serves no more of the reads is at its ordinary work, and is not held against a figure."""
NO_HISTOGRAMS = "that is its worst iteration's, as the run has no histograms to merge; measure it again"
ALLOW_CACHE = "or give the threshold `allow_cache: true`"


@dataclass(frozen=True)
class MeasuredPoint:
    """The valid iterations of one point or failure test."""

    run: Run
    results: Sequence[PointResult]
    allows_cache: bool = False

    def judge_rate(self, value: float, least: float, text: str, write: Callable[[float], str]) -> Verdict:
        """Judge a figure that grows with the point's rate. `text` gives it with its limit, and `write` formats it."""
        if value < least:
            return Verdict(False, text)
        objections = self.list_disturbances()
        from_drives = value * (1 - self._cached_share * self._read_share)
        if from_drives < least:
            objections.append(self._describe_cache(f"without that it may be {write(from_drives)}"))
        if not all(result.kept_up for result in self.results):  # the clients set a rate that is held, and not chance
            rates = [result.total_iops for result in self.results]
            factor, remedy = self._weigh_noise(rates, "iops", room=value / least)
            if value / factor < least:
                objections.append(f"within its noise it may be {write(value / factor)}; {remedy}")
        return conclude(text, objections)

    def judge_latency(self, direction: Direction, key: Latency, most_s: float) -> Verdict:
        """Judge one latency of one direction."""
        all_rates = [result.directions.get(direction, {}) for result in self.results]
        values = [value for rates in all_rates if (value := rates.get(key))]
        if len(values) < len(all_rates):
            return Verdict(None, f"the tool gives no {key} for its {direction}s")
        mean_s = statistics.fmean(values)
        merged = None if key == "lat_mean_s" else percentiles.merge(all_rates, key)
        value_s = merged.high if merged else mean_s
        text = f"{direction} {key} is {figures.format_latency(value_s)}; at most {figures.format_latency(most_s)}"

        if percentiles.is_thin(all_rates, key):
            if _are_too_many_slow(all_rates, most_s):
                return Verdict(False, text)
            return conclude(text, [_describe_too_few_ios(all_rates, key)])
        if merged and merged.low <= most_s < merged.high and not _is_surely_over(all_rates, key, most_s):
            return conclude(text, [NO_HISTOGRAMS])
        if value_s > most_s:
            return Verdict(False, text)

        objections = self.list_disturbances()
        if any(result.point.rate_iops and result.latency_from == "issue" for result in self.results):
            objections.append("it counts from when an I/O was issued, so a stall may not show; measure it again")
        if direction == "read" and self._may_miss_uncached(all_rates, key, value_s, most_s):
            objections.append(self._describe_cache("the others may have been too slow"))
        # One bad iteration can leave the percentile of all I/Os where it was. The iterations' mean shows it.
        typical_s = max(value_s, mean_s)
        factor, remedy = self._weigh_noise(values, "lat_p99_s" if merged else "lat_mean_s", room=most_s / typical_s)
        if typical_s * factor > most_s:
            objections.append(f"{_describe_scatter(values, typical_s * factor, most_s)}; {remedy}")
        return conclude(text, objections)

    def list_disturbances(self) -> list[str]:
        """List what keeps any figure of the point from passing, each with what would settle it."""
        on_whole_run = [f"{doubt}; measure it again in a new run" for doubt in self.run.head.doubts]
        return [*doubts.list_disturbances(self.results), *on_whole_run]

    @property
    def _cached_reads(self) -> CachedReads:
        return self.run.cached_reads.get(self.results[0].name, CachedReads(0, is_measured=False))

    @property
    def _cached_share(self) -> float:
        """The share of the reads that is held against the point."""
        if self.allows_cache or self._cached_reads.share <= ORDINARY_CACHED_SHARE:
            return 0
        return self._cached_reads.share

    @property
    def _read_share(self) -> float:
        """The reads' share of the I/Os or of the bytes, whichever is greater. They differ in a mix of operations."""
        last = self.results[-1]
        if not last.read:
            return 0
        both = add_both_ways(last.flows)
        return max(last.read["iops"] / both["iops"], last.read["bytes_per_s"] / (both["bytes_per_s"] or 1))

    def _may_miss_uncached(self, all_rates: Sequence[Rates], key: Latency, value_s: float, most_s: float) -> bool:
        """Tell whether the reads that came from the drives alone may miss a limit, if all slow ones are among them."""
        if not self._cached_share:
            return False
        from_drives = 1 - self._cached_share
        if key == "lat_mean_s":
            return value_s > most_s * from_drives
        ios = from_drives * percentiles.count_ios(all_rates)
        slower = percentiles.count_possibly_slower(all_rates, most_s)
        return ios < count_needed_ios(key) or slower > (1 - PERCENTILES[key]) * ios

    def _describe_cache(self, consequence: str) -> str:
        share, is_measured = self._cached_reads
        found = f"{share:.0%} of its reads came from a cache"
        if not is_measured:
            found = f"the OSDs' caches may have served {share:.0%} of its reads"
        size_key = osd_cache.name_size_key(self.results[0].point)
        return f"{found}, and {consequence}; raise `{size_key}`, {ALLOW_CACHE}"

    @cached_property
    def _seconds(self) -> Seconds:
        """The seconds of a single iteration. Those of a failure test differ by design, and tell nothing of noise."""
        result = self.results[0]
        if len(self.results) > 1 or not isinstance(result, CephResult):
            return {}
        return read_seconds(self.run, result)

    def _weigh_noise(self, values: Sequence[float], figure: Compared, room: float) -> tuple[float, str]:
        """Give the factor by which noise may have flattered a figure, and what would bring that within `room`."""
        sample = noise.make_sample(self.run.id, values, self._seconds.get(figure, ()))
        needed = margin.count_needed_iterations(sample, room)
        remedy = f"with such noise, even {margin.MOST_ITERATIONS} iterations would not tell"
        if needed:
            remedy = f"about {needed} `benchmark.iterations` would tell"
        return math.exp(margin.compute_margin(sample)), remedy


def conclude(text: str, objections: Sequence[str]) -> Verdict:
    """Give the verdict on a figure that is not shown to miss its limit."""
    if not objections:
        return Verdict(True, text)
    return Verdict(None, f"{text}, but {'. Also, '.join(objections)}")


def _are_too_many_slow(all_rates: Sequence[Rates], most_s: float) -> bool:
    """Tell whether few I/Os show a miss: most were too slow, or more than enough I/Os would have room for."""
    slower = percentiles.count_slower(all_rates, most_s)
    return slower > min(LEAST_BEYOND, percentiles.count_ios(all_rates) / 2)


def _is_surely_over(all_rates: Sequence[Rates], key: str, most_s: float) -> bool:
    allowed = (1 - PERCENTILES[key]) * percentiles.count_ios(all_rates)
    return percentiles.count_slower(all_rates, most_s) > allowed


def _describe_too_few_ios(all_rates: Sequence[Rates], key: str) -> str:
    ios = max(percentiles.count_ios(all_rates), 1)
    needed = count_needed_ios(key)
    return (
        f"it rests on {counted(ios, 'I/O')}, and {name_figure(key)} takes {needed:,}; "
        f"measure {math.ceil(needed / ios):,} times as long, or limit a lower percentile"
    )


def _describe_scatter(values: Sequence[float], bound_s: float, most_s: float) -> str:
    if max(values) > most_s:
        return f"one iteration had {figures.format_latency(max(values))}"
    return f"within its noise it may be {figures.format_latency(bound_s)}"
