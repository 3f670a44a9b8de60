"""Sorts clean lines into outputs by their content, where no prompt stands between one output and the next."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cephra.formats.pastes import kinds
from cephra.formats.pastes.framing import ROOT_PROMPT
from cephra.formats.pastes.kinds import Kind
from cephra.formats.pastes.lines import Line, indentation

LOOKED_AT = 500
"""So many characters of a line tell its kind."""

_JSON_START = re.compile(r'\s*(osd\.\d+: *)?(\{\s*("|$)|\[\s*([\[{]\s*(["\[{]|$)|$))')
_JSON_WITHIN_LINE = re.compile(r'\{\s*("|$)')
_JSON_LINE = re.compile(r'\s*(["{}\]]|\[\s*($|["{\[\]])|-?[\d.e+]+,?\s*$|true|false|null|$)')
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_BRACKET = re.compile(r"[\[\]{}]")
_YAML_FILES = {"service_type": "specs", "cluster": "job", "benchmarks": "job", "apiVersion": "Kubernetes"}
"""Top keys that no one file has together, unless they have the same value here."""
_YAML_KINDS = (kinds.YAML, kinds.SITE)
_CHECKED_BY_IMPORT = (kinds.INI, kinds.SYSCTL, *_YAML_KINDS)
"""A strange line in the middle of these may be a mistyped setting. It stays there, for the import to judge."""


@dataclass
class Run:
    """The lines of one output, while they are collected."""

    kind: Kind
    command: str = ""
    lines: list[Line] = field(default_factory=list)
    stage: int = -1
    depth: int = 0
    """The indentation of its top keys, in YAML."""
    top_keys: list[str] = field(default_factory=list)
    """Those of the last document, in YAML."""
    yaml_file: str | None = None


class Sorter:
    """After `sort`, each line is in one of the `runs` or in `framing`."""

    def __init__(self, command: str) -> None:
        self.runs: list[Run] = []
        self.framing: list[Line] = []
        self._command = command
        self._open: list[Run] = []
        """The runs that may get further lines, the latest last. Only fio's formats can be open together."""
        self._waiting: list[Line] = []
        """Lines of no kind so far. The next line that has a kind decides what becomes of them."""

    def sort(self, lines: Sequence[Line]) -> None:
        position = 0
        while position < len(lines):
            position = self._take(lines, position)
        self._give_up(self._waiting)

    def _take(self, lines: Sequence[Line], position: int) -> int:
        """Sort the line at `position`, or the JSON document that begins there. Return the position after it."""
        line = lines[position]
        text = line.text[:LOOKED_AT]
        if line.is_blank:
            self._waiting.append(line)
            return position + 1
        if self._is_nested(text):
            self._add(self._open[-1].kind, [line])
            return position + 1
        is_json = _JSON_START.match(text)
        kind = None if is_json else self._kind_of_line(text)
        if kind in (None, kinds.OSD_BENCH) and (is_json or _JSON_WITHIN_LINE.search(text)):
            document = lines[position : _end_of_json(lines, position)]
            self._add(kinds.kind_of_json("\n".join(each.text for each in document)), document)
            return position + len(document)
        if kind is None:
            self._waiting.append(line)
        else:
            self._add(kind, [line])
        return position + 1

    def _are_waiting_blank(self) -> bool:
        return all(line.is_blank for line in reversed(self._waiting))

    def _is_nested(self, text: str) -> bool:
        """Whether the line belongs to the open settings, whatever it looks like."""
        if not self._open or ROOT_PROMPT.match(text):
            return False
        run = self._open[-1]
        if run.kind is kinds.INI and run.lines[-1].text.endswith("\\") and not self._waiting:
            return True
        if run.kind in _CHECKED_BY_IMPORT and text.lstrip().startswith(("#", ";")):
            return self._are_waiting_blank()
        if run.kind in _YAML_KINDS and indentation(text) > run.depth:
            return not any(kind.opens.search(text) for kind in kinds.RESULTS)
        return False

    def _kind_of_line(self, text: str) -> Kind | None:
        if ROOT_PROMPT.match(text):
            return None
        current = self._open[-1].kind if self._open else kinds.UNKNOWN
        if current is kinds.CONFIG_DUMP and self._waiting:
            current = kinds.UNKNOWN  # only the very next line can be the rest of a row
        if current in kinds.FIO and any(run.kind is kinds.FIO_TEXT for run in self._open):
            current = kinds.FIO_TEXT
        continues = current.opens.search(text) or current.continues.match(text.strip())
        if continues and current in kinds.RESULTS:
            return current
        for kind in (*kinds.RESULTS, *kinds.SETTINGS):
            if kind.opens.search(text):
                return current if current is kinds.SITE and kind is kinds.YAML else kind
        if continues:
            return current
        for kind in (*kinds.RESULTS, kinds.CEPH_REPORT):
            if kind.suggests.search(text):
                return kind
        return None

    def _add(self, kind: Kind, lines: Sequence[Line]) -> None:
        """Add a line or a JSON document to the open run of its kind, or begin a run with it."""
        text = "\n".join(line.text for line in lines)
        stage = next((number for number, each in enumerate(kind.stages) if each.pattern.search(text)), None)
        run = next((run for run in self._open if run.kind is kind), None)
        if run is None or self._begins_anew(run, text, stage):
            run = self._begin(kind, lines[0])
        elif self._are_waiting_blank() or (kind in _CHECKED_BY_IMPORT and not _is_fresh_start(text)):
            run.lines += self._waiting
        else:
            self._give_up(self._waiting)
        self._waiting = []
        self._open = [*(each for each in self._open if each is not run), run]
        run.lines += lines
        if stage is not None:
            run.stage = stage
        if kind is kinds.YAML:
            _note_yaml_line(run, text)

    def _begins_anew(self, run: Run, text: str, stage: int | None) -> bool:
        if run.kind is kinds.JSON:
            return True
        if run.kind is kinds.YAML:
            return _begins_other_yaml(run, text)
        if run.kind.command == "read" and any(ROOT_PROMPT.match(line.text) for line in self._waiting):
            return True
        if stage is None:
            return False
        return stage < run.stage or (stage == run.stage and not run.kind.stages[stage].repeats)

    def _begin(self, kind: Kind, first: Line) -> Run:
        """Begin a run. It gets those of the waiting lines that lead up to its first telling line."""
        start = len(self._waiting)
        while start and _leads_up_to(kind, self._waiting[start - 1], first):
            start -= 1
        is_after_prompt = self._give_up(self._waiting[:start])
        run = Run(kind, self._command, self._waiting[start:])
        if kind in _YAML_KINDS:
            content = [line for line in (*run.lines, first) if not line.is_blank and line.text.lstrip()[0] != "#"]
            run.depth = min(indentation(line.text) for line in content)
            for line in run.lines:
                _note_yaml_line(run, line.text)
        stay_open = kind in kinds.FIO and not is_after_prompt
        self._open = [each for each in self._open if stay_open and each.kind in kinds.FIO and each.kind is not kind]
        self.runs.append(run)
        return run

    def _give_up(self, lines: Sequence[Line]) -> bool:
        """Set lines aside as being of no known kind. Return whether a prompt was among them."""
        unknown = []
        for line in lines:
            prompt = ROOT_PROMPT.match(line.text)
            if prompt:
                self._command = prompt["command"]
                self.framing.append(line)
            else:
                unknown.append(line)
        if unknown:
            self.runs.append(Run(kinds.UNKNOWN, self._command, unknown))
        return len(unknown) < len(lines)


def _leads_up_to(kind: Kind, line: Line, first: Line) -> bool:
    if ROOT_PROMPT.match(line.text):
        return False
    text = line.text[:LOOKED_AT].strip()
    if kind is kinds.INI and kinds.INI_HEADING.match(first.text):
        return not text or text.startswith(("#", ";"))
    if kind in _YAML_KINDS and indentation(line.text) and text:
        return bool(indentation(first.text) or kind.continues.match(text))
    return kind not in (kinds.HOST_TABLE, kinds.CONFIG_DUMP) and (not text or bool(kind.continues.match(text)))


def _is_fresh_start(text: str) -> bool:
    """Whether what follows means the same, whatever stood before it."""
    return bool(kinds.INI_HEADING.match(text)) or text.strip() == "---"


def _top_key(run: Run, text: str) -> str | None:
    key = kinds.YAML_KEY.match(text, run.depth)
    return key["key"] if key and indentation(text) == run.depth else None


def _note_yaml_line(run: Run, text: str) -> None:
    key = _top_key(run, text)
    if text.strip().startswith("---"):
        run.top_keys = []
    elif key:
        run.top_keys.append(key)
        run.yaml_file = run.yaml_file or _YAML_FILES.get(key)


def _begins_other_yaml(run: Run, text: str) -> bool:
    """`cat *.yaml` puts no `---` between files. The next begins with a spec's first key again, or a foreign key."""
    if indentation(text) < run.depth and kinds.YAML.opens.match(text):
        return True
    key = _top_key(run, text)
    if key is None:
        return False
    if run.yaml_file and _YAML_FILES.get(key, run.yaml_file) != run.yaml_file:
        return True
    return run.yaml_file == "specs" and run.top_keys[:1] == [key] and "service_type" in run.top_keys


def _end_of_json(lines: Sequence[Line], start: int) -> int:
    """Return the position after the document that begins at `start`. One that is cut short ends at another output."""
    if lines[start].is_document:
        return start + 1
    depth = 0
    for position in range(start, len(lines)):
        line = lines[position]
        if position > start and _interrupts_json(line, lines[position - 1]):
            return position
        if _BRACKET.search(line.text):
            bare = _JSON_STRING.sub("", line.text)
            depth += bare.count("{") + bare.count("[") - bare.count("}") - bare.count("]")
            if depth <= 0:
                return position + 1
    return len(lines)


def _interrupts_json(line: Line, before: Line) -> bool:
    text = line.text[:LOOKED_AT]
    if text.startswith("{"):
        return not before.text.rstrip().endswith(("[", ",", ":", "{"))
    if _JSON_LINE.match(text):
        return False
    return any(kind.opens.search(text) for kind in (*kinds.RESULTS, *kinds.SETTINGS))
