"""Merges the measurements that ran together into the parts that `cephra read` shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, TypeVar

from cephra.formats.readers.measurement import Measurement, add_client_counts
from cephra.formats.readers.workload import format_workloads
from cephra.model.figures import DIRECTIONS, Flows
from cephra.tools.results import Client, combine

RATE_KEYS: Final = ("bits_per_s", "reverse_bits_per_s")
MAX_HOSTS_IN_NAME = 3
START_TOLERANCE_S = 1
START_TOLERANCE_DIVISOR = 10
"""Starts get a note if they are further apart than both `START_TOLERANCE_S` and the shortest run divided by this."""
MIN_RUNTIME_SHARE = 0.9
"""Clients get a note if the shortest ran for less than this share of the longest."""

Figure = TypeVar("Figure")


class Part(Flows, total=False):
    """One measurement, merged over the files."""

    name: str
    """Its pattern and block size, then its job and hosts: `randwrite 4 KiB (db on st1, st2)`."""
    job: str
    hosts: list[str]
    clients: int | None
    bits_per_s: float | None
    reverse_bits_per_s: float | None
    notes: list[str]


def merge_measurements(measurements: Sequence[Measurement], common_notes: Sequence[str]) -> Part:
    """Add up measurements that ran together. Every part gets the `common_notes`."""
    part = _name_part(measurements)
    distinct_notes = dict.fromkeys(note for measurement in measurements for note in measurement.notes)
    notes = [*common_notes, *distinct_notes, *_check_starts(measurements)]
    clients = [client for measurement in measurements for client in measurement.clients]
    if clients:
        flows = combine(clients)
        part["clients"] = add_client_counts([measurement.count for measurement in measurements])
        part["read"] = flows["read"]
        part["write"] = flows["write"]
        notes += _check_clients(clients)
    else:
        part["read"] = None
        part["write"] = None
        for key in RATE_KEYS:
            part[key] = _add_network_rates(measurements, key)
    part["notes"] = notes
    return part


def summarize_parts(parts: Sequence[Part]) -> Part:
    """Return what holds for all parts. A figure stands for the whole only if one part alone has it."""
    if len(parts) == 1:
        return parts[0].copy()
    whole: Part = {}
    for direction in DIRECTIONS:
        whole[direction] = _pick_sole_figure([part[direction] for part in parts])
    for key in RATE_KEYS:
        rates = [part[key] for part in parts if key in part]
        if rates:
            whole[key] = _pick_sole_figure(rates)
    notes = [f"{len(parts)} measurements that followed each other, or may have, and are not added up; --part picks one"]
    for note in parts[0]["notes"]:
        if all(note in part["notes"] for part in parts):
            notes.append(note)
    whole["notes"] = notes
    return whole


def _name_part(measurements: Sequence[Measurement]) -> Part:
    """Return a part that has only its name, job and hosts."""
    job = measurements[0].name
    hosts = list(dict.fromkeys(measurement.label for measurement in measurements if measurement.label))
    name = job
    if len(hosts) > MAX_HOSTS_IN_NAME:
        name += f" on {hosts[0]} and {len(hosts) - 1} others"
    elif hosts:
        name += f" on {', '.join(hosts)}"
    workloads = [workload for measurement in measurements for workload in measurement.workloads]
    if workloads:
        name = f"{format_workloads(workloads)} ({name})"
    return {"name": name, "job": job, "hosts": hosts}


def _add_network_rates(measurements: Sequence[Measurement], key: str) -> float | None:
    """Return the sum of the rates in one direction, or None if no measurement has that direction."""
    rates = [measurement.rates[key] for measurement in measurements if measurement.rates]
    known_rates = [rate for rate in rates if rate is not None]
    return sum(known_rates) if known_rates else None


def _check_starts(measurements: Sequence[Measurement]) -> list[str]:
    """Return a note if the measurements began too far apart for their sum to be trusted."""
    spans = [measurement.span for measurement in measurements if measurement.span]
    if len(spans) < len(measurements):
        return []
    apart_s = max(span.start for span in spans) - min(span.start for span in spans)
    shortest_s = min(span.end - span.start for span in spans)
    if apart_s > max(START_TOLERANCE_S, shortest_s / START_TOLERANCE_DIVISOR):
        return [f"they began {apart_s:.1f} s apart, so the sum of their rates may be too high"]
    return []


def _check_clients(clients: Sequence[Client]) -> list[str]:
    """Return notes on what is lost or doubtful when these clients' figures are merged."""
    notes = []
    shortest_s = min(client.seconds for client in clients)
    longest_s = max(client.seconds for client in clients)
    if shortest_s < MIN_RUNTIME_SHARE * longest_s:
        runtimes = f"{shortest_s:g} to {longest_s:g} s"
        notes.append(f"the clients ran for {runtimes}, so the sum of their rates may be too high")
    flows = [flow for client in clients for flow in client.flows]
    if len(clients) > 1 and any(flow.percentiles and not flow.histogram for flow in flows):
        notes.append("percentiles merge only from histograms, which fio adds with --output-format=json+")
    return notes


def _pick_sole_figure(figures: Sequence[Figure | None]) -> Figure | None:
    """Return the figure if exactly one is there."""
    present = [figure for figure in figures if figure is not None]
    return present[0] if len(present) == 1 else None
