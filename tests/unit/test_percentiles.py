"""A percentile over several iterations is that of all their I/Os."""

import math
import random
from collections import Counter

import pytest

from cephra.model.figures import PERCENTILE_KEYS
from cephra.model.results import Figures
from cephra.stats import iterations, percentiles
from cephra.tools.results import PACKED_HISTOGRAM, PERCENTILES, Client, Flow, combine, unpack_histogram

MS = 1_000_000


def measure(histogram, keep=True):
    ios = sum(histogram.values())
    return combine([Client("c", read=Flow(ios, ios, 10, 0.001, dict(histogram)))], keep_histogram=keep)["read"]


def test_one_bad_iteration_is_not_averaged_away():
    histograms = [{2 * MS: 10_000}, {2 * MS: 10_000}, {2 * MS: 9_000, 50 * MS: 1_000}]
    p99 = iterations.compute_spreads([measure(histogram) for histogram in histograms])["lat_p99_s"]
    assert (p99["overall"], p99["mean"]) == (0.05, pytest.approx(0.018))


def test_without_histograms_the_worst_iteration_is_given():
    histograms = [{2 * MS: 10_000}, {2 * MS: 9_850, 50 * MS: 150}]
    assert percentiles.merge([measure(histogram) for histogram in histograms], "lat_p99_s") == (0.002, 0.002)
    for kept in ((False, False), (True, False)):
        all_rates = [measure(histogram, keep) for histogram, keep in zip(histograms, kept, strict=True)]
        assert percentiles.merge(all_rates, "lat_p99_s") == (0.002, 0.05)
        assert iterations.compute_spreads(all_rates)["lat_p99_s"]["overall"] == 0.05


def test_the_slower_direction_counts_and_a_missing_figure_is_unknown():
    both = Figures(read=measure({MS: 600}), write=measure({5 * MS: 300}))
    assert percentiles.merge_percentile([both, both], "lat_p99_s") == (0.005, 0.005)
    lacking = Figures(read=measure({MS: 1}) | {"lat_p99_s": None})
    assert percentiles.merge_percentile([both, lacking], "lat_p99_s") is None
    assert percentiles.merge_percentile([], "lat_p99_s") is None


def test_iterations_add_their_ios():
    both = Figures(read=measure({MS: 600}), write=measure({5 * MS: 300}))
    assert percentiles.has_too_few_ios([both] * 3, "lat_p99_s")
    assert not percentiles.has_too_few_ios([both] * 4, "lat_p99_s")
    assert not percentiles.has_too_few_ios([both], "lat_mean_s")


@pytest.mark.parametrize("seed", range(30))
def test_merging_agrees_with_sorting_all_ios(seed):
    chance = random.Random(seed)
    samples = []
    for _ in range(chance.randint(1, 5)):
        scale = chance.uniform(0, 3)
        samples.append([1 + int(chance.lognormvariate(scale, 1)) for _ in range(chance.randint(1, 400))])
    everything = sorted(latency for sample in samples for latency in sample)
    new = [measure(Counter(sample)) for sample in samples]
    old = [measure(Counter(sample), keep=False) for sample in samples]
    assert PACKED_HISTOGRAM.fullmatch(new[0]["lat_bins"])
    assert unpack_histogram(new[0]["lat_bins"]) == Counter(samples[0])
    for key in PERCENTILE_KEYS:
        true_s = everything[math.ceil(PERCENTILES[key] * len(everything)) - 1] / 1e9
        assert percentiles.merge(new, key) == (true_s, true_s)
        low, high = percentiles.merge(old, key)
        assert low <= true_s <= high
    limit = chance.choice(everything)
    slower = sum(latency > limit for latency in everything)
    assert percentiles.count_slower(old, limit / 1e9) <= percentiles.count_slower(new, limit / 1e9) == slower
