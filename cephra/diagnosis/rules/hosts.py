"""How a host is set up: its power saving, IOMMU, interrupts and memory."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.diagnosis.case import Case, Observed, figure
from cephra.diagnosis.rule import ONE_TIB, PRACTICE, Rule, Sign
from cephra.diagnosis.siblings import Gap

SLOW_CLOCK, DEEP_IDLE, WORKING = 0.6, 0.2, 0.1
POWER_SAVING_COSTS = 0.1
"""The source found 10% to 20%."""
MOSTLY_KERNEL, BUSY, FULL_CORE, STALLED = 0.6, 0.5, 0.8, 0.1

POWER = Rule(
    "power_saving",
    "Processors save power under load",
    "Choose the BIOS's profile for performance, turn deep C-states off, and set `os.cpu_governor: performance`.",
    ONE_TIB,
    test="Measure 4 KiB reads at depth 1 before and after `cpupower idle-set --disable-by-latency 10`.",
    lasting=True,
)


@POWER.in_point
def _sleeps_or_crawls(case: Case, point: Observed) -> Iterator[Sign]:
    for host in set(case.hardware.osd_hosts) & point.processors.keys():
        cpu = point.processors[host]
        hertz, top = cpu.get("hertz", 0), cpu.get("top_hertz", 0)
        if cpu.get("deep_idle", 0) >= DEEP_IDLE:
            said = f"the processors of {host} spend {cpu['deep_idle']:.0%} of the time in deep C-states"
            yield Sign((host,), said, Gap(cpu["deep_idle"], DEEP_IDLE), POWER_SAVING_COSTS)
        elif cpu["busy"] >= WORKING and 0 < hertz < SLOW_CLOCK * top and cpu.get("governor") != "performance":
            said = f"{host} runs at {hertz / 1e9:.1f} of {top / 1e9:.1f} GHz, under the governor {cpu.get('governor')}"
            yield Sign((host,), said, Gap(hertz, top), POWER_SAVING_COSTS)


HOT = Rule(
    "cpu_overheated",
    "Processors slow themselves down to cool",
    "Check that host's fans, heat sinks and inlet temperature.",
    PRACTICE,
)


@HOT.in_point
def _throttles(case: Case, point: Observed) -> Iterator[Sign]:
    for host, count in figure(point.processors, "overheated").items():
        if count:
            yield Sign((host,), f"the processors of {host} throttled {count:,.0f} times", figures={"times": count})


IOMMU = Rule(
    "iommu",
    "The kernel may be contending for the IOMMU's lock",
    "Boot with `iommu=pt`, or with the IOMMU off: see `os.kernel_arguments`.",
    ONE_TIB,
    test="See whether `perf top` shows native_queued_spin_lock_slowpath first, under load.",
)


@IOMMU.in_point
def _mostly_in_the_kernel(case: Case, point: Observed) -> Iterator[Sign]:
    for host in set(case.hardware.osd_hosts) & point.processors.keys():
        cpu = point.processors[host]
        share = cpu["system"] / max(cpu["busy"], BUSY)
        if case.survey.inventory[host].get("iommu") and cpu["busy"] >= BUSY and share >= MOSTLY_KERNEL:
            said = f"{share:.0%} of the busy time of {host} is the kernel's, and its IOMMU is on"
            yield Sign((host,), said, Gap(share, MOSTLY_KERNEL))


INTERRUPTS = Rule(
    "interrupts_on_one_core",
    "One core handles a host's interrupts",
    "Give the NIC more queues with `ethtool -L`, and spread them: `os.interrupts: pinned`.",
    PRACTICE,
)


@INTERRUPTS.in_point
def _one_core_in_softirq(case: Case, point: Observed) -> Iterator[Sign]:
    for host, cpu in point.processors.items():
        if cpu["busiest_softirq"] >= FULL_CORE > 2 * cpu["softirq"]:
            said = (
                f"a core of {host} spends {cpu['busiest_softirq']:.0%} in softirq, and the mean is {cpu['softirq']:.0%}"
            )
            yield Sign((host,), said, Gap(cpu["busiest_softirq"], cpu["softirq"]))


MEMORY = Rule(
    "short_of_memory",
    "A host is short of memory",
    "Lower `osd_memory_target`, or the number of clients on that host, or stop what else takes its memory.",
    PRACTICE,
    lasting=True,
)


@MEMORY.in_point
def _stalls_for_memory(case: Case, point: Observed) -> Iterator[Sign]:
    for host, share in figure(point.processors, "memory_pressure").items():
        if share >= STALLED:
            yield Sign((host,), f"tasks on {host} wait for memory {share:.0%} of the time", Gap(share, STALLED), share)
