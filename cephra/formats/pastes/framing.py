"""Cuts a paste at the lines between outputs: prompts, code fences, and headings that name a host or a file."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cephra.formats.pastes import kinds
from cephra.formats.pastes.kinds import compile_any
from cephra.formats.pastes.lines import Line, count_indentation, split_line

_USER_AT_HOST = r"[\w.-]{1,64}@[\w.-]{1,253}"
_IN_BRACKETS = rf"\[(ceph: )?{_USER_AT_HOST}[^\]]{{0,200}}\] ?[$#%>]"
_BRANCH = r"( ?(git:)?\([^()]{1,80}\))?"
_PROMPTS = compile_any(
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
"""Finds a prompt in the middle of a line, where an output lacks its last newline."""
ROOT_PROMPT = re.compile(
    r"\s*# ?(?P<command>(sudo )?"
    r"(cat|ceph|cephadm|ceph-salt|rados|rbd|fio|iperf3?|sysctl|ssh|pdsh|clush|salt|ansible|kubectl|podman|docker|grep)"
    r" .*)"
)
"""Matches a known command behind a bare `#`. In a file of settings, this may as well be a comment."""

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
_SALT_COMMAND = re.compile(r"(sudo )?salt(-ssh|-call)? ")
_SALT_JSON_START = re.compile(r'\{\n +"[\w.-]+": ".*\\n')
_MINION = re.compile(r"(?P<label>[\w.-]+):$")
_TOP_KEYS = ("service_type:", "benchmarks:", "tasks:")
"""A file of settings has these keys at its top level."""
MARKDOWN_CODE_INDENTATION = 4


@dataclass
class Section:
    """The lines from one prompt, fence or heading to the next."""

    label: str = ""
    """The host or file that its heading names."""
    command: str = ""
    """The command at the prompt before it."""
    lines: list[Line] = field(default_factory=list)


def cut_into_sections(lines: Sequence[Line]) -> tuple[list[Section], list[Line]]:
    """Return the sections, and the lines that framed them."""
    lines = [part for line in lines for part in _split_off_prompt(line)]
    sections = [Section()]
    framing: list[Line] = []
    position = 0
    while position < len(lines):
        line = lines[position]
        current = sections[-1]
        command = current.command
        next_position = position + 1
        if minion_sections := _unpack_salt_json(line, command):
            sections += minion_sections
            sections.append(Section(command=command))
            framing.append(Line(line.number, "{"))
            framing.append(Line(line.number + len(minion_sections) + 1, "}"))
        elif line.is_document:
            current.lines.append(line)
        elif prompt := PROMPT.match(line.text):
            next_position = _find_end_of_command(lines, position)
            continued = [continuation.text for continuation in lines[position + 1 : next_position]]
            whole_command = " ".join([prompt["command"], *continued])
            sections.append(Section(command=whole_command.strip()))
            framing += lines[position:next_position]
        elif _FENCE.match(line.text):
            sections.append(Section())
            framing.append(line)
        elif heading := _match_heading(lines, position):
            label, next_position = heading
            sections.append(Section(label, command))
            framing += lines[position:next_position]
        elif result := _ANSIBLE_ONE_LINE.match(line.text):
            sections.append(Section(result["label"], command, split_line(line.number, result["text"], "\\n")))
            sections.append(Section(command=command))
        elif host_section := _match_host_block(lines, position, command):
            next_position += len(host_section.lines)
            if line.text.endswith("{"):
                host_section = replace(host_section, lines=_unquote_ansible_output(host_section.lines))
            sections.append(host_section)
            sections.append(Section(command=command))
            framing.append(line)
        elif code_lines := _match_code_block(lines, position):
            next_position += len(code_lines)
            current.lines.append(line)
            sections.append(Section(current.label, command, code_lines))
            sections.append(Section(current.label, command))
        else:
            current.lines.append(line)
        position = next_position
    return [section for section in sections if section.lines], framing


def _split_off_prompt(line: Line) -> list[Line]:
    """Return the line, in two parts if a prompt follows an output in it."""
    if "@" in line.text and not line.is_document and not PROMPT.match(line.text):
        prompt = _PROMPT_AFTER_OUTPUT.search(line.text)
        if prompt:
            return [Line(line.number, line.text[: prompt.start()]), Line(line.number, line.text[prompt.start() :])]
    return [line]


def _unpack_salt_json(line: Line, command: str) -> list[Section]:
    """Return a section for each minion, or none if the line is not Salt's JSON.

    `salt --out=json` prints each minion's output as one string.
    """
    if not line.is_document or not _SALT_JSON_START.match(line.text):
        return []
    try:
        outputs = json.loads(line.text)
    except (ValueError, RecursionError):
        return []
    has_one_line_per_minion = line.text.count("\n") == len(outputs) + 1
    if not has_one_line_per_minion or not all(isinstance(text, str) for text in outputs.values()):
        return []
    return [
        Section(minion, command, split_line(number, text, "\n"))
        for number, (minion, text) in enumerate(outputs.items(), line.number + 1)
    ]


def _find_end_of_command(lines: Sequence[Line], position: int) -> int:
    """Return the position after the command at `position`. It goes on in the next line after a backslash."""
    while position + 1 < len(lines) and lines[position].text.rstrip().endswith("\\"):
        position += 1
    return position + 1


def _match_heading(lines: Sequence[Line], position: int) -> tuple[str, int] | None:
    """Return the label of a heading that begins at `position`, and where the heading ends."""
    text = lines[position].text.rstrip()
    for pattern in _HEADINGS:
        heading = pattern.match(text)
        if heading:
            return heading["label"], position + 1
    # clush -b, dshbak and more(1) put the name between two equal rules.
    if _RULE.match(text) and position + 2 < len(lines) and lines[position + 2].text.rstrip() == text:
        heading = _BETWEEN_RULES.match(lines[position + 1].text.rstrip())
        if heading:
            return heading["label"], position + 3
    return None


def _take_indented_lines(lines: Sequence[Line], position: int) -> list[Line]:
    """Return the indented or blank lines that follow the line at `position`."""
    end = position + 1
    while end < len(lines) and (lines[end].is_blank or count_indentation(lines[end].text)):
        end += 1
    return list(lines[position + 1 : end])


def _match_code_block(lines: Sequence[Line], position: int) -> list[Line]:
    """Return the lines below a sentence, if they are set off as in Markdown: by an empty line and four spaces."""
    text = lines[position].text
    if not _SENTENCE.match(text) or kinds.opens_any(text, kinds.RESULTS_AND_SETTINGS):
        return []
    body = _take_indented_lines(lines, position)
    depths = [count_indentation(line.text) for line in body if not line.is_blank]
    if depths and body[0].is_blank and min(depths) >= MARKDOWN_CODE_INDENTATION:
        return body
    return []


def _match_host_block(lines: Sequence[Line], position: int, command: str) -> Section | None:
    """Return what Salt or Ansible indented under the name of a host, if the line at `position` has such a name."""
    text = lines[position].text.rstrip()
    minion = _MINION.match(text)
    ansible = _ANSIBLE_JSON.match(text)
    if not minion and not ansible:
        return None
    body = _take_indented_lines(lines, position)
    if ansible:
        return Section(ansible["task"] or ansible["host"], command, body)
    if minion and (_SALT_COMMAND.match(command) or _is_output_of_minion(body)):
        return Section(minion["label"], command, body)
    return None


def _is_output_of_minion(body: Sequence[Line]) -> bool:
    """Tell whether the lines below a name are a whole output.

    A key of a YAML file looks like a minion's name too. Then the lines below it are only a part of that file.
    """
    texts = [line.text.strip() for line in body if not line.is_blank and not line.text.lstrip().startswith("#")]
    if not texts:
        return False
    if any(kinds.opens_any(text, kinds.RESULTS) for text in texts):
        return True
    if not kinds.YAML.continues.match(texts[0]):
        return any(kinds.TYPICAL_SETTING.match(text) or kinds.TYPICAL_RESULT.match(text) for text in texts)
    depth = min(count_indentation(line.text) for line in body if not line.is_blank)
    dedented_texts = [line.text[depth:] for line in body]
    has_top_key = any(text.startswith(_TOP_KEYS) for text in dedented_texts)
    # A whole drive group has `data_devices` below its own name, and so not at the top level.
    has_drive_group = "data_devices:" in texts and "data_devices:" not in dedented_texts
    return has_top_key or has_drive_group


def _unquote_ansible_output(lines: Sequence[Line]) -> list[Line]:
    """Decode a command's output, which Ansible prints as one JSON string, or as a list with one for each line."""
    unquoted_lines = []
    for line in lines:
        quoted = _ANSIBLE_STRING.match(line.text)
        try:
            text = json.loads(quoted["string"]) if quoted else line.text
        except ValueError:
            text = line.text
        unquoted_lines += split_line(line.number, text, "\n")
    return unquoted_lines
