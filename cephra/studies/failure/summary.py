"""Failure tests in one line, for the terminal, the report's findings and its top."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import Answer
from cephra.english import counted, some_of
from cephra.model.results import FailureResult, Phase, Rolling
from cephra.stats import figures, rate
from cephra.studies.failure.planned import read_failure
from cephra.units import format_time

SHORTEST_PAUSE_S = 2
"""Figures come each second, so a shorter pause in the I/O does not show."""
LONGEST_BIN_S = 16
"""fio's histogram ends at 17 s, and counts every slower I/O in its last bin."""


def summarise(result: FailureResult) -> str:
    """Sum up a valid test."""
    if result.rolling:
        return "; ".join([*_describe_rolling(result, result.rolling), _describe_rates(result), _describe_end(result)])
    return f"{_describe_rates(result)}; {_describe_end(result)}"


def has_hosts_left(result: FailureResult) -> bool:
    """Tell whether a test is a rolling restart that did not finish."""
    return result.rolling is not None and bool(result.rolling.hosts_left)


def has_ended(result: FailureResult) -> bool:
    """Tell whether a test went through all its hosts, and saw the cluster clean again."""
    return result.clean_s is not None and not has_hosts_left(result)


def answer(results: Sequence[FailureResult]) -> Answer | None:
    """Sum up all valid failure tests of a run by their worst figures."""
    if not results:
        return None
    cost = _describe_worst_cost(results)
    for result in results:
        if result.clean_s is None:
            text = f"In {result.name}, the cluster was {_describe_end(result)}. {cost}"
            return Answer(text.strip(), "bad", "See what holds the recovery up, or raise `max_recovery`.")
    for result in results:
        if has_hosts_left(result):
            text = f"The rolling restart {result.name} did not finish. {cost}"
            return Answer(text.strip(), "open", "Mend what held it up, and give the command again.")
    slowest = format_time(round(max(result.clean_s or 0 for result in results)))
    text = f"Clean again within {slowest} in {counted(len(results), 'failure test')}. {cost}"
    return Answer(text.strip(), "neutral", "Compare the phases under failure with what your applications can bear.")


def _describe_worst_cost(results: Sequence[FailureResult]) -> str:
    """Give the lowest rate of any phase and the longest pause, as far as they were measured."""
    shares = []
    waits_s = []
    for result in results:
        before = result.phases["before"]
        by_name = [turn.phases for turn in result.rolling.turns] if result.rolling else [result.phases]
        disturbed = [phase for phases in by_name for phase in (phases["degraded"], phases["recovery"]) if phase]
        waits_s += [phase.longest_wait_s for phase in disturbed if phase.longest_wait_s]
        if before and before.iops:
            shares += [phase.iops / before.iops for phase in disturbed]
    sentences = []
    if shares:
        sentences.append(f"In the slowest phase the clients kept {min(shares):.0%} of their rate.")
    standstill_s = max(result.longest_pause_s or 0 for result in results)
    if waits_s:
        sentences.append(f"The longest pause was {format_wait(max(waits_s))}.")
    elif standstill_s > SHORTEST_PAUSE_S:  # all that an earlier release measured
        sentences.append(f"A load host completed no I/O for {standstill_s:.0f} s.")
    return " ".join(sentences)


def format_wait(seconds: float | None) -> str:
    """Format the longest wait of a phase."""
    if seconds is None or seconds < 1:
        return figures.format_latency(seconds)
    if seconds >= LONGEST_BIN_S:
        return f"{seconds:.0f} s or more"
    return f"{seconds:.1f} s"


def _describe_rates(result: FailureResult) -> str:
    unit = rate.find_rate_unit(result.point)
    rates = []
    for name, phase in result.phases.items():
        if phase:
            when = "in recovery" if name == "recovery" else name
            rates.append(f"{unit.format_number(phase.iops)} {when}")
    return f"{unit.name} {', '.join(rates)}"


def _describe_end(result: FailureResult) -> str:
    failure = read_failure(result.point)
    since = "the start"
    if failure.rebuild:
        since = "the rebuild's start"
    elif failure.is_rolling:
        since = "the last start"
    if result.clean_s is None:
        return f"NOT clean within {format_time(failure.max_recovery_s)} of {since}"
    return f"clean {format_time(round(result.clean_s))} after {since}"


def _describe_rolling(result: FailureResult, rolling: Rolling) -> list[str]:
    """Say how far the restart came, and which host cost the clients the longest pause."""
    turns = rolling.turns
    if rolling.hosts_left:
        hosts = counted(len(turns) + len(rolling.hosts_left), "host")
        left = some_of(rolling.hosts_left)
        phrases = [f"DID NOT FINISH, with {len(turns)} of {hosts} restarted and {left} left: {rolling.unfinished}"]
    else:
        phrases = [f"{counted(len(turns), 'host')} restarted in {format_time(round(turns[-1].events_s['up']))}"]
    waits_s = {turn.host: max(map(_get_wait_s, turn.phases.values())) for turn in turns}
    worst = max(waits_s, key=lambda host: waits_s[host])
    if waits_s[worst]:
        before = format_wait(_get_wait_s(result.phases["before"]) or None)
        phrases.append(f"longest pause {format_wait(waits_s[worst])}, at {worst}, against {before} before")
    return phrases


def _get_wait_s(phase: Phase | None) -> float:
    if phase is None or phase.longest_wait_s is None:
        return 0
    return phase.longest_wait_s
