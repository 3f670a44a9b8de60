"""Samples a host, and on the admin host the cluster, at each whole second until told to end."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable, Sequence

from cephra.node.bench.control import OBSERVER, Control
from cephra.node.bench.samplers import Sampler
from cephra.node.bench.usage import Usage

KEPT_S = 300
"""The bus can lose an event, so the conductor may ask for a sample again."""
LOOK_S = 0.5


def observe(
    control: Control, lease_s: float, samplers: Sequence[Sampler], send: Callable[[list[Usage]], object]
) -> str:
    """Returns why it ended."""
    kept: collections.deque[Usage] = collections.deque(maxlen=KEPT_S)
    answered, last, unsent = 0.0, int(time.time()), list[Usage]()
    with control.sole(OBSERVER, lease_s) as ended:
        while not (reason := ended()):
            time.sleep(min(1 - time.time() % 1, LOOK_S))
            if (second := int(time.time())) == last:
                continue
            last = second
            sample: Usage = {"time": second}
            for sampler in samplers:
                sample.update(sampler.sample())
            asked, seconds = control.wanted_again()
            again = [each for each in kept if each["time"] in seconds] if asked != answered else []
            answered = asked
            kept.append(sample)
            unsent += [*again, sample]
            if not ((ends := control.ends()) and ends.holds_back(second)):
                send(unsent)
                unsent = []
    if unsent:
        send(unsent)
    return reason
