"""The study that measures a point through the failure and the return of OSDs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cephra import drivers
from cephra.blocks import Answer, Block, Paragraph, strong
from cephra.english import some_of
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.studies.bench import Bench, OpenRun, RunResults, list_missing
from cephra.studies.failure import section, summary
from cephra.studies.failure.planned import SETTING, read_failure, with_failure
from cephra.studies.failure.summary import has_ended, has_hosts_left
from cephra.studies.study import OVERHEAD_S, Part, Permission, Study, Workload, read_setting
from cephra.units import format_time

TURN_S = 60
"""About how long a host's OSDs take to stop, to start and to catch up."""
ASSUMED_HOSTS = 5
"""For the estimate of a rolling restart that does not name its hosts."""


class FailureTest(Study):
    """Measures a workload that has a `failure`."""

    setting = SETTING
    planned_kind = Failure
    injects_fault = True

    def validate(self, workload: Workload) -> None:
        driver = drivers.get_driver(workload.tool)
        if not driver.has_percentiles:
            others = " or ".join(name for name, other in drivers.DRIVERS.items() if other.has_percentiles)
            raise ValueError(f"{driver.title} gives no tail latency; use tool {others} for a `failure`")
        if workload.beside or workload.mode in driver.single_passes:
            raise ValueError("a `failure` needs one load that does not run out, with nothing `beside` it")

    def points_per_load(self, workload: Workload) -> int:
        return len(read_setting(SETTING, workload).swept_profiles) or 1

    def plan_points(self, workload: Workload, point: Point, label: str) -> list[Point]:
        return [with_failure(point, failure) for failure in read_setting(SETTING, workload).for_points(point.runtime_s)]

    def estimate_s(self, point: Point, iterations: int) -> float:
        failure = read_failure(point)
        if failure.is_rolling:
            return iterations * (point.seconds + _estimate_turns_s(failure) + failure.after_s + OVERHEAD_S)
        # Recovery is taken to last as long as the outage did.
        recovery_s = min(failure.down_s, failure.max_recovery_s)
        return iterations * (point.seconds + failure.down_s + recovery_s + failure.after_s + OVERHEAD_S)

    def describe(self, point: Point) -> list[str]:
        failure = read_failure(point)
        if failure.is_rolling:
            hosts = some_of(failure.hosts) or "every OSD host"
            return [f"RESTARTS the OSDs on {hosts} in turn, for up to {format_time(failure.max_time_s)}"]
        host = failure.host or "the last OSD host"
        if failure.osd is not None:
            victims = f"osd.{failure.osd}"
        elif failure.hits_whole_host:
            victims = f"all OSDs on {host}"
        else:
            victims = f"an OSD on {host}"
        verb = "KILLS" if failure.kill else "STOPS"
        phrases = [f"{verb} {victims} for {format_time(failure.down_s)}"]
        if failure.rebuild:
            phrases.append("then has Ceph REBUILD the data on the other OSDs")
        return phrases

    def permissions(self, point: Point) -> list[Permission]:
        failure = read_failure(point)
        needed = [Permission("stop OSDs", "stop_osds")]
        if failure.is_rolling:
            needed.append(Permission("restart the OSDs of one host after another", "restart_osds"))
        if failure.kill:
            needed.append(Permission("kill OSDs", "kill_osds"))
        if failure.rebuild:
            needed.append(Permission("mark OSDs out, which moves every pool's data", "mark_osds_out"))
        if failure.mclock_profile:
            needed.append(Permission("change the mClock profile", "ceph_options"))
        return needed

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        finished = [result for result in run.failure_results() if not has_hosts_left(result)]
        tasks = list_missing(points, iterations, finished)
        # A wrong OSD or host is better told now than hours later.
        for point in dict.fromkeys(point for point, _ in tasks):
            run.require_osds(point, read_failure(point))
        return [Part(self.estimate_s(point, 1), partial(_measure, point, iteration)) for point, iteration in tasks]

    def chapters(self, run: RunResults) -> list[Block]:
        return [*section.show_failures(run), *section.show_profiles(run)]

    def answer(self, run: RunResults) -> Answer | None:
        return summary.answer([result for result in run.failures if result.valid])

    def alerts(self, run: RunResults) -> list[str]:
        return [f"{result.name}: {result.text}" for result in run.failures if result.valid and not has_ended(result)]

    def list_unjudged(self, run: RunResults) -> list[str]:
        cut_short = [result for result in run.failures if result.valid and has_hosts_left(result)]
        return [f"{result.name}: the rolling restart did not finish" for result in cut_short]

    def findings(self, run: RunResults) -> list[Block]:
        recovered = [result for result in run.failures if result.valid and has_ended(result)]
        return [Paragraph((strong(f"{result.name}."), f" {result.text}.")) for result in recovered]


def _estimate_turns_s(failure: Failure) -> float:
    turn_s = TURN_S + 2 * failure.down_s
    hosts = len(failure.hosts) or ASSUMED_HOSTS
    return min(hosts * turn_s, failure.max_time_s + turn_s)


def _measure(point: Point, iteration: int, bench: Bench) -> list[str]:
    return bench.measure_failure(point, read_failure(point), iteration)
