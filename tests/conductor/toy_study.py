"""A whole study: it doubles the queue depth of the workloads named `knee-*` until that gains less than 40%."""

from dataclasses import replace
from functools import partial

from cephra.run.studies.study import Part, Study
from cephra.tools.results import both_ways


def climb(point, bench):
    rates = {}
    for depth in (1, 2, 4, 8, 16, 32):
        step = replace(point, name=f"{point.name} at {depth}", queue_depth=depth)
        is_measured = any(result["name"] == step.name for result in bench.results())
        if not is_measured and (lost := bench.measure([(step, 1)])):
            return lost
        (rates[depth],) = (both_ways(result)["iops"] for result in bench.results() if result["name"] == step.name)
        if rates[depth] < 1.4 * rates.get(depth // 2, 0):
            break
    rows = [[str(depth), f"{iops:.0f}"] for depth, iops in rates.items()]
    bench.conclude("Knees", point.name, f"Depths over {depth // 2} gain little.", ("depth", "IOPS"), rows)
    return []


STUDY = Study(
    takes=lambda point: point.workload.startswith("knee-"),
    parts=lambda session, points, todo: [Part(6 * point.seconds, partial(climb, point)) for point in points],
)
