"""Sorts clean lines into outputs by their content, where no prompt stands between one output and the next."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cephra.formats.pastes import kinds
from cephra.formats.pastes.framing import ROOT_PROMPT
from cephra.formats.pastes.kinds import TELLING_CHARACTERS, Kind
from cephra.formats.pastes.lines import Line, count_indentation

_JSON_START = re.compile(r'\s*(osd\.\d+: *)?(\{\s*("|$)|\[\s*([\[{]\s*(["\[{]|$)|$))')
_JSON_WITHIN_LINE = re.compile(r'\{\s*("|$)')
_JSON_LINE = re.compile(r'\s*(["{}\]]|\[\s*($|["{\[\]])|-?[\d.e+]+,?\s*$|true|false|null|$)')
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_BRACKET = re.compile(r"[\[\]{}]")
_YAML_FILES = {"service_type": "specs", "cluster": "job", "benchmarks": "job", "apiVersion": "Kubernetes"}
"""The type of YAML file that a top key shows. Keys of different types never stand in one file."""
_YAML_KINDS = (kinds.YAML, kinds.SITE)
_CHECKED_BY_IMPORT = (kinds.INI, kinds.SYSCTL, *_YAML_KINDS)
"""A strange line in the middle of these may be a mistyped setting. It stays there, for the import to judge."""


@dataclass
class Draft:
    """The lines of one output, while they are collected."""

    kind: Kind
    command: str = ""
    lines: list[Line] = field(default_factory=list)
    stage: int = -1
    """The index, in its kind's `stages`, of the last stage that it reached."""
    depth: int = 0
    """The indentation of its top keys, in YAML."""
    top_keys: list[str] = field(default_factory=list)
    """The top keys of its last document, in YAML."""
    yaml_file: str | None = None
    """The type of YAML file that its keys have shown: a value of `_YAML_FILES`."""


class Sorter:
    """Sorts lines into outputs. After `sort`, each line is in one of the `drafts` or in `framing`."""

    def __init__(self, command: str) -> None:
        self.drafts: list[Draft] = []
        self.framing: list[Line] = []
        self._command = command
        self._open: list[Draft] = []
        """The drafts that may get further lines, the latest last. Only fio's formats can be open together."""
        self._waiting: list[Line] = []
        """Lines of no kind so far. The next line that has a kind decides what becomes of them."""

    def sort(self, lines: Sequence[Line]) -> None:
        """Add each line to a draft, or to the framing."""
        position = 0
        while position < len(lines):
            position = self._take(lines, position)
        self._set_aside(self._waiting)

    def _take(self, lines: Sequence[Line], position: int) -> int:
        """Sort the line at `position`, or the JSON document that begins there. Return the position after it."""
        line = lines[position]
        text = line.text[:TELLING_CHARACTERS]
        if line.is_blank:
            self._waiting.append(line)
            return position + 1
        if self._is_nested(text):
            self._add(self._open[-1].kind, [line])
            return position + 1
        is_json = _JSON_START.match(text)
        kind = None if is_json else self._classify_line(text)
        if kind in (None, kinds.OSD_BENCH) and (is_json or _JSON_WITHIN_LINE.search(text)):
            document = lines[position : _find_end_of_json(lines, position)]
            document_text = "\n".join(part.text for part in document)
            self._add(kinds.classify_json(document_text), document)
            return position + len(document)
        if kind is None:
            self._waiting.append(line)
        else:
            self._add(kind, [line])
        return position + 1

    def _are_waiting_blank(self) -> bool:
        return all(line.is_blank for line in reversed(self._waiting))

    def _is_nested(self, text: str) -> bool:
        """Tell whether the line belongs to the open settings, whatever it looks like."""
        if not self._open or ROOT_PROMPT.match(text):
            return False
        draft = self._open[-1]
        if draft.kind is kinds.INI and draft.lines[-1].text.endswith("\\") and not self._waiting:
            return True
        if draft.kind in _CHECKED_BY_IMPORT and text.lstrip().startswith(("#", ";")):
            return self._are_waiting_blank()
        if draft.kind in _YAML_KINDS and count_indentation(text) > draft.depth:
            return not kinds.opens_any(text, kinds.RESULTS)
        return False

    def _classify_line(self, text: str) -> Kind | None:
        """Return the kind of a line that is not JSON, or None if it shows none."""
        if ROOT_PROMPT.match(text):
            return None
        current = self._get_current_kind()
        continues = current.opens.search(text) or current.continues.match(text.strip())
        if continues and current in kinds.RESULTS:
            return current
        for kind in kinds.RESULTS_AND_SETTINGS:
            if not kind.opens.search(text):
                continue
            if current is kinds.SITE and kind is kinds.YAML:
                return current
            return kind
        if continues:
            return current
        for kind in (*kinds.RESULTS, kinds.CEPH_REPORT):
            if kind.suggests.search(text):
                return kind
        return None

    def _get_current_kind(self) -> Kind:
        """Return the kind of output that the next line may continue."""
        if not self._open:
            return kinds.UNKNOWN
        kind = self._open[-1].kind
        # Only the very next line can be the rest of a row.
        if kind is kinds.CONFIG_DUMP and self._waiting:
            return kinds.UNKNOWN
        if kind in kinds.FIO and self._find_open(kinds.FIO_TEXT):
            return kinds.FIO_TEXT
        return kind

    def _find_open(self, kind: Kind) -> Draft | None:
        for draft in self._open:
            if draft.kind is kind:
                return draft
        return None

    def _add(self, kind: Kind, lines: Sequence[Line]) -> None:
        """Add a line or a JSON document to the open draft of its kind, or begin a draft with it."""
        text = "\n".join(line.text for line in lines)
        stage = _find_stage(kind, text)
        draft = self._find_open(kind)
        if draft is None or self._begins_anew(draft, text, stage):
            draft = self._begin(kind, lines[0])
        elif self._are_waiting_blank() or (kind in _CHECKED_BY_IMPORT and not _is_fresh_start(text)):
            draft.lines += self._waiting
        else:
            self._set_aside(self._waiting)
        self._waiting = []
        self._open = [other for other in self._open if other is not draft]
        self._open.append(draft)
        draft.lines += lines
        if stage is not None:
            draft.stage = stage
        if kind is kinds.YAML:
            _track_yaml_keys(draft, text)

    def _begins_anew(self, draft: Draft, text: str, stage: int | None) -> bool:
        """Tell whether `text` begins another output of the same kind as the open one."""
        if draft.kind is kinds.JSON:
            return True
        if draft.kind is kinds.YAML:
            return _begins_other_yaml(draft, text)
        if draft.kind.command == "read" and any(ROOT_PROMPT.match(line.text) for line in self._waiting):
            return True
        if stage is None:
            return False
        if stage == draft.stage:
            return not draft.kind.stages[stage].repeats
        return stage < draft.stage

    def _begin(self, kind: Kind, first: Line) -> Draft:
        """Begin a draft. It gets those of the waiting lines that lead up to its first telling line."""
        start = len(self._waiting)
        while start and _leads_up_to(kind, self._waiting[start - 1], first):
            start -= 1
        is_after_prompt = self._set_aside(self._waiting[:start])
        draft = Draft(kind, self._command, self._waiting[start:])
        if kind in _YAML_KINDS:
            content = [line for line in (*draft.lines, first) if not _is_blank_or_comment(line)]
            draft.depth = min(count_indentation(line.text) for line in content)
            for line in draft.lines:
                _track_yaml_keys(draft, line.text)
        if kind in kinds.FIO and not is_after_prompt:
            self._open = [other for other in self._open if other.kind in kinds.FIO and other.kind is not kind]
        else:
            self._open = []
        self.drafts.append(draft)
        return draft

    def _set_aside(self, lines: Sequence[Line]) -> bool:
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
            self.drafts.append(Draft(kinds.UNKNOWN, self._command, unknown))
        return len(unknown) < len(lines)


def _is_blank_or_comment(line: Line) -> bool:
    return line.is_blank or line.text.lstrip().startswith("#")


def _find_stage(kind: Kind, text: str) -> int | None:
    """Return the index of the first of the kind's stages that `text` shows."""
    for index, stage in enumerate(kind.stages):
        if stage.pattern.search(text):
            return index
    return None


def _leads_up_to(kind: Kind, line: Line, first: Line) -> bool:
    """Tell whether a line of no kind belongs to the output whose first telling line is `first`."""
    if ROOT_PROMPT.match(line.text):
        return False
    text = line.text[:TELLING_CHARACTERS].strip()
    if kind is kinds.INI and kinds.INI_HEADING.match(first.text):
        return not text or text.startswith(("#", ";"))
    if kind in _YAML_KINDS and count_indentation(line.text) and text:
        return bool(count_indentation(first.text) or kind.continues.match(text))
    if kind in (kinds.HOST_TABLE, kinds.CONFIG_DUMP):
        return False
    return not text or bool(kind.continues.match(text))


def _is_fresh_start(text: str) -> bool:
    """Tell whether this line and what follows mean the same, whatever stood before them."""
    return bool(kinds.INI_HEADING.match(text)) or text.strip() == "---"


def _get_top_key(draft: Draft, text: str) -> str | None:
    """Return the key of a line of YAML, if it is at the top level."""
    key = kinds.YAML_KEY.match(text, draft.depth)
    return key["key"] if key and count_indentation(text) == draft.depth else None


def _track_yaml_keys(draft: Draft, text: str) -> None:
    """Keep track of the top keys, and of the type of file that they show."""
    key = _get_top_key(draft, text)
    if text.strip().startswith("---"):
        draft.top_keys = []
    elif key:
        draft.top_keys.append(key)
        draft.yaml_file = draft.yaml_file or _YAML_FILES.get(key)


def _begins_other_yaml(draft: Draft, text: str) -> bool:
    """Tell whether a line begins another YAML file.

    `cat *.yaml` puts no `---` between files. The next begins with a spec's first key again, or with a foreign key.
    """
    if count_indentation(text) < draft.depth and kinds.YAML.opens.match(text):
        return True
    key = _get_top_key(draft, text)
    if key is None:
        return False
    if draft.yaml_file and _YAML_FILES.get(key, draft.yaml_file) != draft.yaml_file:
        return True
    return draft.yaml_file == "specs" and "service_type" in draft.top_keys and key == draft.top_keys[0]


def _find_end_of_json(lines: Sequence[Line], start: int) -> int:
    """Return the position after the document that begins at `start`. One that is cut short ends at another output."""
    if lines[start].is_document:
        return start + 1
    depth = 0
    for position in range(start, len(lines)):
        line = lines[position]
        if position > start and _interrupts_json(line, lines[position - 1]):
            return position
        if _BRACKET.search(line.text):
            without_strings = _JSON_STRING.sub("", line.text)
            depth += (
                without_strings.count("{")
                + without_strings.count("[")
                - without_strings.count("}")
                - without_strings.count("]")
            )
            if depth <= 0:
                return position + 1
    return len(lines)


def _interrupts_json(line: Line, before: Line) -> bool:
    """Tell whether a line within an unfinished JSON document begins another document or output."""
    text = line.text[:TELLING_CHARACTERS]
    if text.startswith("{"):
        return not before.text.rstrip().endswith(("[", ",", ":", "{"))
    if _JSON_LINE.match(text):
        return False
    return kinds.opens_any(text, kinds.RESULTS_AND_SETTINGS)
