"""Reads every load tool's output in one file, and keeps account of the lines that give no result."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from cephra.formats.pastes import kinds
from cephra.formats.pastes.kinds import Kind
from cephra.formats.pastes.split import Output, Unused, split, unused
from cephra.formats.readers import ceph_tools, fio, fio_terse, fio_text, iperf, iperf2
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import Client, NoResult

READERS: dict[Kind, tuple[str, Callable[[Output], list[Measurement]]]] = {
    kinds.FIO_JSON: ("fio", lambda output: fio.read(output.text)),
    kinds.FIO_TEXT: ("fio", lambda output: fio_text.read(output.text)),
    kinds.FIO_TERSE: ("fio", lambda output: fio_terse.read(output.text)),
    kinds.RADOS: ("rados bench", lambda output: ceph_tools.read_rados(output.text, output.command)),
    kinds.RBD: ("rbd bench", lambda output: ceph_tools.read_rbd(output.text)),
    kinds.OSD_BENCH: ("osd bench", lambda output: ceph_tools.read_osd(output.text)),
    kinds.IPERF3_JSON: ("iperf3", lambda output: iperf.read_json(output.text)),
    kinds.IPERF3_TEXT: ("iperf3", lambda output: iperf.read_text(output.text)),
    kinds.IPERF2: ("iperf2", lambda output: iperf2.read(output.text)),
}
"""For each kind of output, the tool's name and its reader."""
REPEATS = "the same fio run in a less exact format"
_COMPLAINT = re.compile(r"\b(error|failed|must|refused|denied|cannot|unable)\b", re.IGNORECASE)


@dataclass
class FileResults:
    tools: set[str] = field(default_factory=set)
    measurements: list[Measurement] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)


def read_outputs(text: str) -> FileResults:
    """Raise `NoResult` if none of the outputs in `text` has a result."""
    outputs = split(text).outputs
    found: dict[Output, list[Measurement]] = {}
    reasons: dict[Output, str] = {}
    for place, output in enumerate(outputs):
        if output.kind not in READERS:
            reasons[output] = output.kind.explanation
            continue
        _, reader = READERS[output.kind]
        try:
            found[output] = [_labelled(each, output.label) for each in reader(output)]
        except NoResult as error:
            reasons[output] = f"{error}{_complaint(output, outputs[max(place - 2, 0) : place + 2])}"
    if not found:
        raise NoResult(_why_none(reasons))
    for output in _repeated_formats(found):
        del found[output]
        reasons[output] = REPEATS
    return FileResults(
        tools={READERS[output.kind][0] for output in found},
        measurements=[each for own in found.values() for each in own],
        unused=unused(reasons.items()),
    )


def _labelled(measurement: Measurement, label: str) -> Measurement:
    """Without a time, equal figures from two hosts are two measurements."""
    identity = measurement.identity if measurement.span else f"{label} {measurement.identity}"
    return replace(measurement, label=label, identity=identity)


def _complaint(failed: Output, neighbours: Sequence[Output]) -> str:
    """Return the first message beside a failed output that may tell why it failed."""
    for output in neighbours:
        if output.kind is kinds.UNKNOWN and (output.label, output.command) == (failed.label, failed.command):
            messages = [line.text.strip()[:200] for line in output.lines if _COMPLAINT.search(line.text)]
            if messages:
                return f". Beside it stands: {' '.join(messages[:3])}"
    return ""


def _why_none(reasons: dict[Output, str]) -> str:
    failed = [output for output in reasons if output.kind in READERS]
    if len(failed) == 1:
        return reasons[failed[0]]
    if failed:
        return "; ".join(f"{output.place}: {reasons[output]}" for output in failed[:10])
    for output in reasons:
        if output.kind.command or output.kind.advice:
            return f"it is {output.kind.explanation}"
    tools = ", ".join(dict.fromkeys(tool for tool, _ in READERS.values()))
    return f"it is not output of {tools}" if reasons else "it is empty"


def _repeated_formats(found: dict[Output, list[Measurement]]) -> list[Output]:
    """With `--output-format=normal,json`, fio prints one run twice. Return the outputs that add nothing."""
    known: dict[tuple[str, str], list[Client]] = {}
    repeated = []
    for kind in kinds.FIO:
        more_exact = {key: list(clients) for key, clients in known.items()}
        for output in (output for output in found if output.kind is kind):
            clients = [client for each in found[output] for client in each.clients]
            others = more_exact.get((output.label, output.command), [])
            if all(any(_is_same_job(client, other) for other in others) for client in clients):
                repeated.append(output)
            else:
                known.setdefault((output.label, output.command), []).extend(clients)
    return repeated


def _is_same_job(one: Client, other: Client) -> bool:
    if (one.name, bool(one.read), bool(one.write)) != (other.name, bool(other.read), bool(other.write)):
        return False
    return all(
        a.seconds == b.seconds and math.isclose(a.size, b.size, rel_tol=0.01)
        for a, b in zip(one.flows, other.flows, strict=True)
    )
