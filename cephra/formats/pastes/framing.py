"""The lines that stand between outputs: prompts, code fences, and headings that name a host or a file."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cephra.formats.pastes import kinds
from cephra.formats.pastes.kinds import any_of
from cephra.formats.pastes.lines import Line, indentation

_USER_AT_HOST = r"[\w.-]{1,64}@[\w.-]{1,253}"
_IN_BRACKETS = rf"\[(ceph: )?{_USER_AT_HOST}[^\]]{{0,200}}\] ?[$#%>]"
_BRANCH = r"( ?(git:)?\([^()]{1,80}\))?"
_PROMPTS = any_of(
    _IN_BRACKETS,  # [root@st1 ~]#
    rf"{_USER_AT_HOST}([: ] ?[~/][^$#%>]{{0,200}}?| [\w.-]+ (?=%))?{_BRANCH}[$#%>]",  # root@st1:~#, me@mac src %
    rf"([\w.-]+[: ])?[~/][^\s$#]{{0,200}}{_BRANCH} ?[$#>](?= |$)",  # st1:~ #, / #
    r"\[[\w.-]+[: ][~/][^\]]{0,200}\][$#]",  # [st1 ~]$
    r"[a-zA-Z][\w.-]{0,63}[$#%](?= |$)",  # st1#, bash-5.1$
    r"(PS )?[A-Z]:\\[^>]{0,200}>|PS /[^>]{0,200}>",  # Windows
    rf"\u279c +\S+{_BRANCH}( \u2717)?",  # Oh My Zsh
    r"\u250c\u2500.*|\u2514\u2500+[$#]",  # a prompt of two lines
    r"[$%\u276f\u03bb](?= |$)",
    r"\++(?= [a-z./])(?!.* = )",  # set -x
)
PROMPT = re.compile(rf"\s*(\([\w.-]+\) ?)?(?:{_PROMPTS.pattern})(?P<command>.*)")
_PROMPT_AFTER_OUTPUT = re.compile(rf"(?<=[\w}}\]\"]){_IN_BRACKETS}|(?<=[}}\]]){_USER_AT_HOST}:[~/]\S{{0,200}}[$#]")
"""Where an output lacks its last newline."""
ROOT_PROMPT = re.compile(
    r"\s*# ?(?P<command>(sudo )?"
    r"(cat|ceph|cephadm|ceph-salt|rados|rbd|fio|iperf3?|sysctl|ssh|pdsh|clush|salt|ansible|kubectl|podman|docker|grep)"
    r" .*)"
)
"""In a file of settings, this may as well be a comment."""

_FENCE = re.compile(r"\s*(```+[\w -]*|~~~+[\w -]*|\{(code|noformat)(:[^}]*)?\}|(</?(pre|code)>)+|\[/?code\])\s*$", re.I)
_ANSIBLE_ONE_LINE = re.compile(r"(?P<label>\S+) \| [A-Z]+ \| rc=\d+ \| \(stdout\) (?P<text>.*)")
_ANSIBLE_JSON = re.compile(r"(?:(?:ok|changed): \[(?P<task>[^\]]+)\]|(?P<host>\S+) \| [A-Z]+) => \{$")
_ANSIBLE_STRING = re.compile(r'\s*(?:"(?:msg|[\w.]*stdout)": )?(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"),?$')
_HEADINGS = (
    re.compile(r"(?P<label>\S+) \| [A-Z]+!? \| rc=-?\d+ >>$"),  # ansible
    re.compile(r"==> (?P<label>.+) <==$"),  # head and tail
    re.compile(r"\[\d+\] [\d:]{8} \[(SUCCESS|FAILURE)\] (?P<label>\S+)"),  # pssh
)
_RULE = re.compile(r"(-{15,16}|:{14})$")
_BETWEEN_RULES = re.compile(r"(?P<label>\S+)( \(\d+\))?$")
_SENTENCE = re.compile(r"[A-Z][^\s:=]*( [^\s:=]+)+:?\s*$")
_SALT = re.compile(r"(sudo )?salt(-ssh|-call)? ")
_MINIONS_STRING = re.compile(r'\{\n +"[\w.-]+": ".*\\n')
_MINION = re.compile(r"(?P<label>[\w.-]+):$")


@dataclass
class Section:
    """The lines from one prompt, fence or heading to the next."""

    label: str = ""
    """The host or file that its heading names."""
    command: str = ""
    lines: list[Line] = field(default_factory=list)


def cut_into_sections(lines: Sequence[Line]) -> tuple[list[Section], list[Line]]:
    """Return the sections, and the lines that framed them."""
    lines = [part for line in lines for part in _apart_from_prompt(line)]
    sections = [Section()]
    framing: list[Line] = []
    position = 0
    while position < len(lines):
        line, command = lines[position], sections[-1].command
        after = position + 1
        if by_minion := _salts_json(line, command):
            sections += [*by_minion, Section("", command)]
            framing += [Line(line.number, "{"), Line(line.number + len(by_minion) + 1, "}")]
        elif line.is_document:
            sections[-1].lines.append(line)
        elif prompt := PROMPT.match(line.text):
            after = _end_of_command(lines, position)
            continued = [each.text for each in lines[position + 1 : after]]
            sections.append(Section(command=" ".join([prompt["command"], *continued]).strip()))
            framing += lines[position:after]
        elif _FENCE.match(line.text):
            sections.append(Section())
            framing.append(line)
        elif heading := _heading(lines, position):
            label, after = heading
            sections.append(Section(label, command))
            framing += lines[position:after]
        elif result := _ANSIBLE_ONE_LINE.match(line.text):
            own = [Line(line.number, text) for text in result["text"].split("\\n")]
            sections += [Section(result["label"], command, own), Section("", command)]
        elif block := _indented_block(lines, position, command):
            after += len(block.lines)
            block.lines = _without_ansibles_quotes(block.lines) if line.text.endswith("{") else block.lines
            block.command = command
            sections += [block, Section("", command)]
            framing.append(line)
        elif code := _code_block(lines, position):
            after += len(code)
            sections[-1].lines.append(line)
            sections += [Section(sections[-1].label, command, code), Section(sections[-1].label, command)]
        else:
            sections[-1].lines.append(line)
        position = after
    return [section for section in sections if section.lines], framing


def _apart_from_prompt(line: Line) -> list[Line]:
    if "@" in line.text and not line.is_document and not PROMPT.match(line.text):
        prompt = _PROMPT_AFTER_OUTPUT.search(line.text)
        if prompt:
            return [Line(line.number, line.text[: prompt.start()]), Line(line.number, line.text[prompt.start() :])]
    return [line]


def _salts_json(line: Line, command: str) -> list[Section]:
    """`salt --out=json` prints each minion's output as one string. The list is empty for any other line."""
    if not line.is_document or not _MINIONS_STRING.match(line.text):
        return []
    try:
        outputs = json.loads(line.text)
    except (ValueError, RecursionError):
        return []
    if not all(isinstance(text, str) for text in outputs.values()) or line.text.count("\n") != len(outputs) + 1:
        return []
    return [
        Section(minion, command, [Line(number, part) for part in text.split("\n")])
        for number, (minion, text) in enumerate(outputs.items(), line.number + 1)
    ]


def _end_of_command(lines: Sequence[Line], position: int) -> int:
    """A command goes on in the next line after a backslash."""
    while position + 1 < len(lines) and lines[position].text.rstrip().endswith("\\"):
        position += 1
    return position + 1


def _heading(lines: Sequence[Line], position: int) -> tuple[str, int] | None:
    """Return the label of a heading that begins at `position`, and where the heading ends."""
    text = lines[position].text.rstrip()
    for pattern in _HEADINGS:
        heading = pattern.match(text)
        if heading:
            return heading["label"], position + 1
    # clush -b, dshbak and more
    if _RULE.match(text) and position + 2 < len(lines) and lines[position + 2].text.rstrip() == text:
        heading = _BETWEEN_RULES.match(lines[position + 1].text.rstrip())
        if heading:
            return heading["label"], position + 3
    return None


def _indented_below(lines: Sequence[Line], position: int) -> list[Line]:
    end = position + 1
    while end < len(lines) and (lines[end].is_blank or indentation(lines[end].text)):
        end += 1
    return list(lines[position + 1 : end])


def _code_block(lines: Sequence[Line], position: int) -> list[Line]:
    """Return the lines below a sentence, if they are set off as in Markdown: by an empty line and four spaces."""
    text = lines[position].text
    if not _SENTENCE.match(text) or any(kind.opens.search(text) for kind in (*kinds.RESULTS, *kinds.SETTINGS)):
        return []
    body = _indented_below(lines, position)
    depths = [indentation(line.text) for line in body if not line.is_blank]
    return body if depths and body[0].is_blank and min(depths) >= 4 else []


def _indented_block(lines: Sequence[Line], position: int, command: str) -> Section | None:
    """Return what Salt or Ansible indented under the name of a host, if the line at `position` has such a name."""
    text = lines[position].text.rstrip()
    minion, ansible = _MINION.match(text), _ANSIBLE_JSON.match(text)
    if not minion and not ansible:
        return None
    body = _indented_below(lines, position)
    if ansible:
        return Section(ansible["task"] or ansible["host"], lines=body)
    if minion and (_SALT.match(command) or _is_output_of_minion(body)):
        return Section(minion["label"], lines=body)
    return None


def _is_output_of_minion(body: Sequence[Line]) -> bool:
    """A key of a YAML file looks like a minion's name too. Then the lines below it are not a whole output."""
    texts = [line.text.strip() for line in body if not line.is_blank and not line.text.lstrip().startswith("#")]
    if not texts:
        return False
    if any(kind.opens.search(text) for text in texts for kind in kinds.RESULTS):
        return True
    if not kinds.YAML.continues.match(texts[0]):
        return any(kinds.TYPICAL_SETTING.match(text) or kinds.TYPICAL_RESULT.match(text) for text in texts)
    depth = min(indentation(line.text) for line in body if not line.is_blank)
    has_top_key = any(line.text[depth:].startswith(("service_type:", "benchmarks:", "tasks:")) for line in body)
    has_drive_group = "data_devices:" in texts and not any(line.text[depth:] == "data_devices:" for line in body)
    return has_top_key or has_drive_group


def _without_ansibles_quotes(lines: Sequence[Line]) -> list[Line]:
    """Ansible prints a command's output as one JSON string, or as a list with a string for each line."""
    found = []
    for line in lines:
        quoted = _ANSIBLE_STRING.match(line.text)
        try:
            text = json.loads(quoted["string"]) if quoted else line.text
        except ValueError:
            text = line.text
        found += [Line(line.number, part) for part in text.split("\n")]
    return found
