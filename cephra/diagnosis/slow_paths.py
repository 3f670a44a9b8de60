"""The one judgement of which network paths are slow in their baseline, and of which end is at fault."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from cephra.diagnosis import siblings
from cephra.diagnosis.baselines import get_rate
from cephra.diagnosis.shortfall import (
    NOISY_PAST_SHARE,
    PAST_SHARE,
    SOUND_SHARE,
    TIMES_SLOWER,
    TIMES_SLOWER_IF_MOST,
    TIMES_SLOWER_IF_STEADY,
    Direction,
    Shortfall,
    was_cpu_bound,
)
from cephra.diagnosis.siblings import Gap
from cephra.model.results import NetworkResult
from cephra.stats import iterations

LAB_LINK_SHARE = 0.15
"""The lab's links state 10 Gb/s and carry what the processors allow. Only a throttle holds them below this share."""
BUSY_LAB_LINK_SHARE = 0.05
"""The same on a machine that was saturated."""
OPPOSITE: dict[Direction, Direction] = {"from": "to", "to": "from"}

End = tuple[str, Direction]
"""One direction of a host's link: what comes from the host, or what goes to it."""


def find_slow_paths(results: Iterable[NetworkResult], is_lab: bool) -> list[Shortfall[NetworkResult]]:
    """Judge network paths by their link's speed, other hosts' paths and their past, and while all hosts send."""
    valid = iterations.select_valid(results)
    single = [path for path in valid if not path.together]
    together = [path for path in valid if path.together]
    slow = [*_compare_with_links(single, is_lab), *_compare_with_past(single, is_lab)]
    for paths in iterations.group_by(single, lambda path: path.workload).values():
        slow += _compare_hosts(paths)
    for paths in iterations.group_by(together, lambda path: path.workload).values():
        # The workload of a ring of paths is like `public, 3 hosts at once`.
        same_network = [path for path in single if paths[0].workload.startswith(path.workload)]
        # The lab's paths share the processors of one machine, so each may get only its part of them.
        sound_share = SOUND_SHARE / len(paths) if is_lab else SOUND_SHARE
        slow += _compare_with_single_paths(paths, same_network, sound_share)
    return slow


def find_unjudged_paths(results: Iterable[NetworkResult], is_lab: bool) -> list[NetworkResult]:
    """Find the paths that stayed below their link's speed while a saturated host may have held them back."""
    if is_lab:
        return []
    single = [path for path in iterations.select_valid(results) if not path.together]
    return [path for path in single if was_cpu_bound(path) and (path.share_of_link or 1) < SOUND_SHARE]


def get_end(path: NetworkResult, direction: Direction) -> str:
    """Give the host that a path comes `from`, or goes `to`."""
    return path.source if direction == "from" else path.target


def find_ends_at_fault(paths: Sequence[NetworkResult], slow_names: Collection[str]) -> set[End]:
    """Find the ends that have no sound path among these of one network, and that no other end explains."""
    every_end = {(get_end(path, direction), direction) for path in paths for direction in OPPOSITE}
    sound_paths = [path for path in paths if path.name not in slow_names]
    sound = {(get_end(path, direction), direction) for path in sound_paths for direction in OPPOSITE}
    return _drop_explained(paths, every_end - sound)


def _drop_explained(paths: Sequence[NetworkResult], suspects: Collection[End]) -> set[End]:
    """Clear each suspect whose paths all lead to ends that are slow toward a sound host too.

    If two of three hosts send slowly, all that the third receives is slow, and its link may be sound.
    """
    far_ends: dict[End, set[End]] = {end: set() for end in suspects}
    for path in paths:
        for direction, opposite in OPPOSITE.items():
            end = (get_end(path, direction), direction)
            if end in far_ends:
                far_ends[end].add((get_end(path, opposite), opposite))
    proven = {end for end, others in far_ends.items() if not others.issubset(far_ends)}
    return {end for end, others in far_ends.items() if not others <= proven}


def _compare_with_links(paths: Sequence[NetworkResult], is_lab: bool) -> Iterator[Shortfall[NetworkResult]]:
    if is_lab:
        sound_share = BUSY_LAB_LINK_SHARE if any(map(was_cpu_bound, paths)) else LAB_LINK_SHARE
    else:
        sound_share = SOUND_SHARE
        paths = [path for path in paths if not was_cpu_bound(path)]
    for path in paths:
        if path.share_of_link and path.share_of_link < sound_share:
            speed = path.link_bits_per_s or get_rate(path) / path.share_of_link
            yield Shortfall(path, "link", Gap(path.share_of_link * speed, speed))


def _compare_with_past(paths: Sequence[NetworkResult], is_lab: bool) -> Iterator[Shortfall[NetworkResult]]:
    for path in paths:
        if not path.past:
            continue
        # A bond's best may have had several ports, by the luck of the hash.
        before = min(path.past.rate, path.link_bits_per_s or path.past.rate)
        is_noisy = is_lab or was_cpu_bound(path) or not path.link_bits_per_s
        if get_rate(path) < (NOISY_PAST_SHARE if is_noisy else PAST_SHARE) * before:
            yield Shortfall(path, "past", Gap(get_rate(path), before))


def _find_best_paths(paths: Sequence[NetworkResult], direction: Direction) -> Mapping[str, NetworkResult]:
    """Find each host's fastest path. A path is as slow as its slower end, so only the fastest tells of the host."""
    by_host = iterations.group_by(paths, lambda path: get_end(path, direction))
    return {host: max(own_paths, key=get_rate) for host, own_paths in by_host.items()}


def _compare_hosts(paths: Sequence[NetworkResult]) -> list[Shortfall[NetworkResult]]:
    """Find the hosts whose best path in one direction is far below the other hosts'. This needs no speed of a link."""
    slow: dict[End, Shortfall[NetworkResult]] = {}
    for direction in OPPOSITE:
        for shortfall in _compare_best_paths(paths, direction):
            slow[get_end(shortfall.result, direction), direction] = shortfall
    at_fault = _drop_explained(paths, slow)
    return [shortfall for end, shortfall in slow.items() if end in at_fault]


def _compare_best_paths(paths: Sequence[NetworkResult], direction: Direction) -> Iterator[Shortfall[NetworkResult]]:
    best_paths = _find_best_paths(paths, direction)
    by_host = iterations.group_by(paths, lambda path: get_end(path, direction))
    # Links may differ by design, so shares of their speeds are compared where all are known.
    figures = {host: max(path.share_of_link or 0 for path in own_paths) for host, own_paths in by_host.items()}
    if not all(figures.values()):
        figures = {host: get_rate(path) for host, path in best_paths.items()}
    ratio = TIMES_SLOWER if any(map(was_cpu_bound, paths)) else TIMES_SLOWER_IF_STEADY
    for host, gap in siblings.find_low(figures, ratio, 1 / SOUND_SHARE, TIMES_SLOWER_IF_MOST).items():
        rate = get_rate(best_paths[host])
        yield Shortfall(best_paths[host], "siblings", Gap(rate, rate * gap.ratio), direction)


def _compare_with_single_paths(
    together: Sequence[NetworkResult], single: Sequence[NetworkResult], sound_share: float
) -> Iterator[Shortfall[NetworkResult]]:
    """Find the paths that carry much less while all hosts send than their two ends did alone."""
    best_from = _find_best_paths(single, "from")
    best_to = _find_best_paths(single, "to")
    for path in together:
        # A test that was too short for a sample of its hosts may have been bound by them too.
        if not path.use or was_cpu_bound(path):
            continue
        if path.source not in best_from or path.target not in best_to:
            continue
        alone = min(get_rate(best_from[path.source]), get_rate(best_to[path.target]))
        # A bond's best path may have had several ports, by the luck of the hash. This path can count on one.
        alone = min(alone, path.link_bits_per_s or alone)
        if get_rate(path) < sound_share * alone:
            yield Shortfall(path, "alone", Gap(get_rate(path), alone))
