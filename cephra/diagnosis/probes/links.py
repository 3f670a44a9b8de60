"""What iperf3 says of a suspect host's link, beside another host's, its own past and its stated speed.

A path is as slow as its slower end. So only a host's fastest path tells of the host, and a slow path is laid to it
only if the other end is fast with a third host.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cephra.diagnosis.baselines import get_rate
from cephra.diagnosis.probes.outcome import Outcome, Verdict
from cephra.model.results import NetworkResult
from cephra.units import format_rate

Direction = Literal["from", "to"]
DIRECTIONS: tuple[Direction, ...] = ("from", "to")
TIMES_SLOWER = 2.5
SOUND_SHARE = 0.7
STATED_SHARE = 0.25
"""A path is slow below this share of what its streams could carry on its links."""
BITS_PER_STREAM = 10e9
"""One TCP stream is not expected to carry more, whatever the link."""
BUSY_CPU = 0.9
"""A host that is this busy may have held iperf3 back itself."""


class _Judged(NamedTuple):
    """One direction of a host's link in one network."""

    verdict: Verdict
    evidence: str
    bits_per_s: float
    stands_out: bool = False


@dataclass(frozen=True)
class LinkJudge:
    """All that the links of one run's suspects are held against."""

    paths: Sequence[NetworkResult]
    """The valid paths of all probes."""
    baseline: Sequence[NetworkResult]
    """The valid paths of the run's baseline."""
    suspects: Collection[str]
    is_lab: bool
    """The lab's links state a speed that means nothing."""

    def judge(self, host: str) -> Outcome:
        """Judge a host by the worst of its directions and networks."""
        judged = []
        for network in dict.fromkeys(path.workload for path in self.paths if host in (path.source, path.target)):
            judged += [self._judge_direction(host, network, direction) for direction in DIRECTIONS]
        if not judged:
            return Outcome("unclear", "iperf3 gave no figure")
        judged.sort(key=lambda each: each.bits_per_s)
        for verdict in ("slow", "unclear"):
            for each in judged:
                if each.verdict == verdict:
                    return Outcome(each.verdict, each.evidence, each.stands_out)
        return Outcome("sound", judged[0].evidence, bytes_per_s=judged[0].bits_per_s / 8)

    def _judge_direction(self, host: str, network: str, direction: Direction) -> _Judged:
        own = _find_fastest(self.paths, host, network, direction)
        if own is None:
            return _Judged("unclear", f"iperf3 gave no figure {direction} {host}", 0)
        rate = get_rate(own)
        evidence = f"iperf3 carries {format_rate(rate)} from {own.source} to {own.target}"

        partner = own.target if direction == "from" else own.source
        without_host = [path for path in self.paths if host not in (path.source, path.target)]
        other = _find_fastest(without_host, partner, network, "to" if direction == "from" else "from")
        if other:
            evidence += f", and {format_rate(get_rate(other))} from {other.source} to {other.target}"
        can_be_slow = not any(use.get("cpu", 0) >= BUSY_CPU for use in own.use.values())
        if other and TIMES_SLOWER * rate < _scale_to_link(other, own):
            return _Judged("slow" if can_be_slow else "unclear", evidence, rate, stands_out=can_be_slow)

        shortfall = self._describe_shortfall(own, _find_fastest(self.baseline, host, network, direction))
        if shortfall:
            evidence += f"; {shortfall}"
            if can_be_slow and partner in self.suspects:
                return _Judged("slow", evidence, rate)
            if can_be_slow:
                evidence += f", so the link of {partner} may be slow as well, or instead"
            return _Judged("unclear", evidence, rate)
        is_sound = other is not None and rate >= SOUND_SHARE * get_rate(other)
        return _Judged("sound" if is_sound else "unclear", evidence, rate)

    def _describe_shortfall(self, path: NetworkResult, earlier: NetworkResult | None) -> str | None:
        """Say what a path is far below, of its host's baseline and its links' speed."""
        rate = get_rate(path)
        if earlier and TIMES_SLOWER * rate < get_rate(earlier) * min(path.streams / earlier.streams, 1):
            return f"the baseline had {format_rate(get_rate(earlier))}"
        stated = path.link_bits_per_s
        if stated and not self.is_lab and rate < STATED_SHARE * min(stated, path.streams * BITS_PER_STREAM):
            return f"the links state {format_rate(stated)}"
        return None


def _find_fastest(
    paths: Iterable[NetworkResult], host: str, network: str, direction: Direction
) -> NetworkResult | None:
    """Find the fastest path from or to a host in one network."""
    own = [
        path
        for path in paths
        if path.workload == network and host == (path.source if direction == "from" else path.target)
    ]
    return max(own, key=get_rate, default=None)


def _scale_to_link(other: NetworkResult, own: NetworkResult) -> float:
    """Give another path's rate, but no more than the speed of the links of `own`."""
    return min(get_rate(other), own.link_bits_per_s or get_rate(other))
