"""The conditions under which a run measured, in sentences.

Each sentence rests on what the results recorded, never on the settings or the plan. What a run did not record is
not claimed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra import drivers
from cephra.english import counted, in_words
from cephra.results import figures, iterations
from cephra.results.folder import Shown
from cephra.results.types import Result
from cephra.tools.results import by_direction


def _some_of(count: int, results: Sequence[Result]) -> str:
    return "every measurement" if count == len(results) else f"{count} of {len(results)} measurements"


def baselines(run: Shown) -> Iterator[str]:
    """Of the valid baselines that this run measured itself."""

    def own(*results: Result) -> list[Result]:
        return [result for result in results if result["valid"] and "reused_from" not in result]

    drive_tests = own(*run["drives"], *run["sync_writes"])
    drives = {(result["host"], result["path"]) for result in drive_tests}
    paths = {(result["source"], result["target"]) for result in own(*run["network"], *run["all_at_once"])}
    osds = {result["osd"] for result in own(*run["osd_bench"])}
    measured = []
    if drives:
        measured.append(f"{counted(len(drives), 'bare drive')} with fio")
    if paths:
        measured.append(f"{counted(len(paths), 'network path')} with iperf3")
    if osds:
        measured.append(f"{counted(len(osds), 'OSD')} singly")
    if measured:
        yield f"The baselines measured {in_words(measured)}."

    writes = [test for test in own(*run["drives"]) if test["write"]]
    if writes and all("preconditioning_iops" in test for test in writes):
        count = sum(bool(test["preconditioning_iops"]) for test in writes)
        if count:
            yield f"Rounds of preconditioning came before {count} of the {len(writes)} write tests of bare drives."
        else:
            yield "No preconditioning came before the write tests of the bare drives."


def repetitions(results: Sequence[Result]) -> Iterator[str]:
    counts = [len(group) for group in iterations.by_point(results).values()]
    if min(counts) == max(counts):
        yield f"Each point that was measured has {counted(counts[0], 'valid iteration')}."
    else:
        yield f"The points that were measured have {min(counts)} to {max(counts)} valid iterations."


def caches(results: Sequence[Result], hosts: Sequence[str]) -> Iterator[str]:
    """`hosts` are the OSD hosts and the load hosts."""
    recorded = [result for result in results if "osd_caches_dropped" in result]
    if len(recorded) < len(results):
        which = f" before {_some_of(len(results) - len(recorded), results)}" if recorded else ""
        yield f"The run did not record the state of the caches{which}."
    of_osds = sum(result["osd_caches_dropped"] for result in recorded)
    of_hosts = [set(result["page_caches_dropped"]) for result in recorded if result["page_caches_dropped"]]
    if not of_osds and not of_hosts:
        if recorded:
            yield "No cache was dropped." if len(recorded) == len(results) else "Before the others, none was dropped."
        return

    if of_osds:
        yield f"The OSDs' caches were dropped before {_some_of(of_osds, results)}."
    else:
        yield "The OSDs' caches were not dropped."
    if of_hosts:
        always = set(hosts).intersection(*of_hosts)
        where = f"{len(always)} of {counted(len(hosts), 'OSD and load host')}"
        yield f"The page cache was dropped on {where} before {_some_of(len(of_hosts), results)}."
    else:
        yield "No host's page cache was dropped."


def background_work(results: Sequence[Result]) -> Iterator[str]:
    held = sum(result.get("held_still") is True for result in results)
    left = sum(result.get("held_still") is False for result in results)
    if held:
        yield f"Scrubbing, the balancer and the autoscaler were turned off for {_some_of(held, results)}."
    if left:
        yield f"Scrubbing, the balancer and the autoscaler were left as found for {_some_of(left, results)}."
    scrubbed = sum(any(check["name"] == "scrubbing" for check in result.get("checks", ())) for result in results)
    if scrubbed:
        yield f"Scrubbing went on during {_some_of(scrubbed, results)}."


def images(results: Sequence[Result]) -> Iterator[str]:
    """A point fails unless its images are filled, so a valid result shows that they were."""
    on_images = []
    for result in results:
        driver = drivers.DRIVERS.get(result["tool"])
        if driver and driver.works_on == "images" and "held_still" in result:  # older runs are not vouched for
            on_images.append(result)
    empty = sum(result.get("options", {}).get("image") == "thin" for result in on_images)
    if len(on_images) > empty:
        yield "The test images were written in full beforehand, by this run or an earlier one."
    if empty:
        yield f"New, empty images were used for {_some_of(empty, results)}."


def timing(results: Sequence[Result]) -> Iterator[str]:
    if all("start_skew_s" in result for result in results):
        skew = max(result["start_skew_s"] for result in results)
        yield f"The load tools of a measurement were started within {figures.latency(skew)} of each other."
    ramped = sum(bool(result.get("ramp_s")) for result in results)
    unramped = sum(result.get("ramp_s") == 0 for result in results)
    if ramped:
        yield f"A ramp came before {_some_of(ramped, results)}, and is not counted."
    if unramped:
        yield f"For {_some_of(unramped, results)}, there was no ramp, so the first seconds count."


def arithmetic(results: Sequence[Result]) -> Iterator[str]:
    yield "Rates are summed over the clients."
    with_tails = sum(any(flow.get("lat_p99_s") for flow in by_direction(result).values()) for result in results)
    if with_tails:
        yield f"For {_some_of(with_tails, results)}, percentiles come from the clients' merged histograms."
    if with_tails < len(results):
        yield f"For {_some_of(len(results) - with_tails, results)}, the tool gave no percentiles."

    starts = list(map(_latency_from, results))
    if due := starts.count("due"):
        yield f"For {_some_of(due, results)}, the rate was fixed, and latency counts from when each I/O was due."
    if issued := starts.count("issue"):
        yield f"For {_some_of(issued, results)}, latency counts from when each I/O was issued."
    if sampled := sum(bool(result.get("lateness_sampled")) for result in results):
        yield f"For {_some_of(sampled, results)}, the percentiles are estimated from a sample of how late I/Os began."


def _latency_from(result: Result) -> str:
    """Before results had this key, only one that counts from when an I/O was due kept the tool's figure as a part."""
    has_both = any(part.endswith("_once_issued") for part in result.get("parts", ()))
    return result.get("latency_from", "due" if has_both else "issue")


def checks(results: Sequence[Result]) -> Iterator[str]:
    passed = [{check["name"] for check in result.get("checks", ()) if check["passed"]} for result in results]
    by_all = set.intersection(*passed)
    by_some = set.union(*passed) - by_all
    if by_all:
        yield f"Every valid measurement passed these checks: {', '.join(sorted(by_all))}."
    if by_some:
        yield f"Only some measurements had and passed these checks: {', '.join(sorted(by_some))}."
