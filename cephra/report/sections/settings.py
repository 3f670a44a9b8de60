"""The chapter Tuning: the settings of the system and of Ceph under which the run measured."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.blocks import Block, Heading, Table, tabulate
from cephra.report.section import Report, View, section
from cephra.results.run import Run

LOGGING_PREFIX = "debug_"


@section(View.DOCUMENTS)
def show_tuning(report: Report) -> Iterator[Block]:
    """Give the system's settings and Ceph's options."""
    yield Heading("Tuning", anchor="tuning")
    yield tabulate_system_settings(report.run)
    yield tabulate_ceph_options(report.run)


def tabulate_system_settings(run: Run) -> Table:
    """Give the settings as planned, since another run may have set them. A host's refusal is among the deviations."""
    planned = dict(run.plan.os)
    sysctls = planned.pop("sysctl", None)
    if isinstance(sysctls, dict):
        planned = {**sysctls, **planned}
    reasons = {}
    for deviation in run.deviations:
        reasons[deviation.key.removeprefix("os.").removeprefix("sysctl.")] = deviation.reason
    rows = []
    for key, value in planned.items():
        if value not in (None, []):
            rows.append([key, " ".join(value) if isinstance(value, list) else str(value), reasons.get(key, "")])
    return tabulate(("system setting", "planned value", "not as written"), rows, text_columns=3)


def tabulate_ceph_options(run: Run) -> Table:
    """Give the options as the cluster had them when the run ended; until then, as planned."""
    planned = []
    for who, options in run.plan.config.items():
        planned += [(who, name, value) for name, value in options.items()]
    if not run.head.cluster:
        return _tabulate_options(planned, "planned value")

    at_end = [(option["section"], option["name"], option["value"]) for option in run.head.cluster["config"]]
    if run.plan.existing and run.points:
        # An existing cluster has its own values back by the time that it is asked.
        at_end += [(who, name, f"{value}, only during the test") for who, name, value in planned]
    return _tabulate_options(at_end, "value at the end")


def _tabulate_options(options: list[tuple[str, str, str]], value_header: str) -> Table:
    """Give each option a row, but only one to all logging of one level: the papers turn some forty kinds off."""
    names_by_row: dict[tuple[str, str, str], list[str]] = {}
    for who, name, value in options:
        kind = LOGGING_PREFIX if name.startswith(LOGGING_PREFIX) else name
        names_by_row.setdefault((who, kind, value), []).append(name)
    rows = [[who, ", ".join(names), value] for (who, _, value), names in names_by_row.items()]
    return tabulate(("for", "Ceph option", value_header), rows, text_columns=3)
