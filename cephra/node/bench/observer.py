"""Samples a host, and on the admin host the cluster, at each whole second until told to end."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Mapping, Sequence

from cephra.clock import Clock
from cephra.node.bench import samplers
from cephra.node.bench.control import Control, Ended
from cephra.node.bench.sampler import Sampler, Watched
from cephra.node.evidence.ends import EndSamplers

KEPT_S = 300
"""The bus can lose an event, so the conductor may ask for a sample again."""
LOOK_S = 0.5
"""How often the observer looks whether it must end."""

Sample = Mapping[str, object]
"""One second of a host: its `time`, and the keys of every sampler."""


def take_sample(second: int, started: Sequence[Sampler]) -> dict[str, object]:
    """Join what the samplers read now into one sample."""
    sample: dict[str, object] = {"time": second}
    for sampler in started:
        sample.update(sampler.sample())
    return sample


def observe(
    watched: Watched, control: Control, ended: Ended, send: Callable[[list[Sample]], object], clock: Clock
) -> str:
    """Sample until `ended` gives a reason, and return that."""
    kept: collections.deque[Sample] = collections.deque(maxlen=KEPT_S)
    unsent: list[Sample] = []
    answered_request_at = 0.0
    with contextlib.ExitStack() as stack:
        started = stack.enter_context(samplers.start_all(watched, samplers.SAMPLERS))
        end_samplers = EndSamplers(control, list(samplers.list_end_samplers(watched)))
        end_samplers.start()
        stack.callback(end_samplers.close)
        last_second = int(clock.time())

        while True:
            reason = ended()
            if reason:
                break
            clock.sleep(min(1 - clock.time() % 1, LOOK_S))
            second = int(clock.time())
            if second == last_second:
                continue
            last_second = second

            sample = take_sample(second, started)
            evidence = end_samplers.take()
            if evidence:
                sample["evidence"] = evidence

            request = control.read_resend_request()
            if request.at != answered_request_at:
                answered_request_at = request.at
                unsent += [earlier for earlier in kept if earlier["time"] in request.seconds]
            kept.append(sample)
            unsent.append(sample)

            ends = control.ends()
            if not ends or not ends.holds_back(second):
                send(unsent)
                unsent = []
    if unsent:
        send(unsent)
    return reason
