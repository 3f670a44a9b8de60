"""A whole study, with a setting, a result and a chapter: it doubles the queue depth until that gains too little."""

from dataclasses import dataclass, replace
from functools import partial

from cephra.blocks import Heading, tabulate, under_heading
from cephra.model.setting import Percent, Setting
from cephra.studies.study import Part, ResultKey, Study, read_setting

LEAST_GAIN = Setting("knee", Percent(), "Doubles the queue depth until that gains less than so many percent.")
DEPTHS = (1, 2, 4, 8, 16, 32)


@dataclass
class Knee:
    depth: int
    iops: float


KNEES = ResultKey("knees", dict[str, Knee])


class KneeSearch(Study):
    setting = LEAST_GAIN
    planned_kind = float
    result_key = KNEES
    measures_as_planned = False

    def plan_points(self, workload, point, label):
        return [replace(point, name=f"{label} knee", study={"knee": read_setting(LEAST_GAIN, workload)})]

    def estimate_s(self, point, iterations):
        return super().estimate_s(point, len(DEPTHS))

    def parts(self, run, points, iterations):
        return [Part(self.estimate_s(point, iterations), partial(find_knee, point)) for point in points]

    def chapters(self, run):
        knees = KNEES.read(run) or {}
        rows = [[name, f"depth {knee.depth}", f"{knee.iops:,.0f}"] for name, knee in knees.items()]
        return under_heading(Heading("Knees"), tabulate(("point", "knee", "IOPS"), rows))


def find_knee(point, bench):
    knee = Knee(depth=0, iops=0)
    for depth in DEPTHS:
        step = replace(point, name=f"{point.name} at {depth}", queue_depth=depth)
        if all(result.name != step.name for result in bench.results()):
            lost = bench.measure([(step, 1)])
            if lost:
                return lost
        (iops,) = [result.total_iops for result in bench.results() if result.name == step.name]
        if iops < knee.iops * (1 + LEAST_GAIN.require(point.study) / 100):
            break
        knee = Knee(depth, iops)
    knees = KNEES.read(bench) or {}
    KNEES.keep(bench, {**knees, point.name: knee})
    return []
