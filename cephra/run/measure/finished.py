"""Finds the measurements that a run already has, so that a resumed run does not make them again."""

from __future__ import annotations

from dataclasses import replace

from cephra.model.results import AnyResult
from cephra.run.context import Measuring


def find_finished(context: Measuring, kind: type[AnyResult]) -> dict[tuple[str, int], AnyResult]:
    """Return the results of this kind whose last attempt is valid, by name and iteration.

    They lack `commands` and `use`, which are bulky on a large cluster.
    """
    last_attempts = {}
    for result in context.recorder.run.read_results():
        if isinstance(result, kind):
            _, name, iteration = result.measurement
            last_attempts[name, iteration] = replace(result, commands=[], use={})
    return {key: result for key, result in last_attempts.items() if result.valid}
