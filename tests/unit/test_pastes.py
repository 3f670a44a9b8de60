"""The splitter loses no line, and a prefixed or joined paste holds the same outputs as its parts."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES

from cephra.formats.pastes import kinds
from cephra.formats.pastes.lines import find_ranges
from cephra.formats.pastes.split import split

NAMES = (
    "inputs/fio-text.txt",
    "inputs/fio-2.21.json",
    "inputs/iperf3-text.txt",
    "inputs/rbd-bench.txt",
    "inputs/osd-bench.json",
    "inputs/config-dump.txt",
    "pastes/07-specs-rgw-mds.yaml",
    "pastes/08-conf-mds-rgw-options.conf",
    "pastes/09-sysctl-a.txt",
    "pastes/12-iperf2.txt",
    "pastes/15-cbt-in-teuthology.yaml",
    "pastes/fio-terse-numjobs.txt",
    "rados-write.txt",
)
SAMPLES = [(FIXTURES / name).read_text().rstrip("\n") + "\n" for name in NAMES]
PROMPTS = (
    "$ ls",
    "% ls",
    "admin@st1:~$ ls",
    "root@st1:/etc/ceph# ls",
    "[root@st1 ~]# ls",
    "[ceph: root@st1 /]# ls",
    "(venv) kim@st1:~/src (main)$ ls",
    "kim@mac src % ls",
    "kim@st1 ~> ls",
    "st1:~ # ls",
    "st1# ls",
    "bash-5.1$ ls",
    "/ # ls",
    "PS C:\\Users\\kim> ls",
    "\u279c  src git:(main) ls",
    "\u276f ls",
    "+ ls",
    "$ ls \\\n    -l",
    "\x1b]0;st1\x07\x1b[01;32mkim@st1\x1b[00m:\x1b[01;34m~\x1b[00m$ ls",
    "```console",
    "{noformat}",
    "==> a.log <==",
    "st1 | CHANGED | rc=0 >>",
    "---------------\nst[1-3] (3)\n---------------",
)
PREFIXES = (
    "> ",
    ">> ",
    "    ",
    "st1: ",
    "192.0.2.1: ",
    "logs/a.log:",
    "a.log:{number}:",
    "{number:6}\t",
    "[st1] out: ",
    "[pod/fio-1/fio] ",
    "fio_1  | ",
    "st1\t",
    "[10:00:01] ",
    "2026-04-01T10:00:01.123456789Z ",
    "Apr 01 10:00:01 st1 sh[41]: ",
    "Wed Apr  1 10:00:01 2026 ",
    "2026-04-01T10:00:01.123 INFO:teuthology.orchestra.run.st1.stdout:",
    "\x1b[0;32m",
)
samples = st.sampled_from(SAMPLES)
seeded = settings(max_examples=40, derandomize=True, deadline=None)


def prefixed(prefix, text):
    return "".join(f"{prefix.format(number=number)}{line}\n" for number, line in enumerate(text.splitlines(), 1))


def contents(text):
    return [(output.kind.title, output.text.strip()) for output in split(text).outputs]


@pytest.mark.parametrize("text", SAMPLES, ids=NAMES)
def test_a_plain_file_is_one_output(text):
    (output,) = split(text).outputs
    assert output.kind.command and output.text.split() == text.split()


@pytest.mark.parametrize("prompt", PROMPTS)
def test_a_prompt_parts_two_outputs_of_one_kind(prompt):
    text = SAMPLES[NAMES.index("inputs/config-dump.txt")]
    assert contents(f"{prompt}\n{text}{prompt}\n{text}") == 2 * contents(text)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_comes_off_every_kind(prefix):
    for text in SAMPLES:
        assert contents(prefixed(prefix, text)) == contents(text)


@given(st.lists(st.tuples(st.sampled_from(PROMPTS), st.sampled_from(PREFIXES), samples), min_size=1, max_size=3))
@seeded
def test_a_quoted_session_reads_like_its_parts(parts):
    session = "".join(f"{prompt}\n{prefixed(prefix, text)}" for prompt, prefix, text in parts)
    expected = [each for _, _, text in parts for each in contents(text)]
    assert contents(session) == expected
    assert contents(prefixed("> ", session)) == expected


@given(st.lists(samples, min_size=2, max_size=4, unique_by=lambda text: contents(text)[0][0]))
@seeded
def test_files_joined_by_cat_read_like_their_parts(texts):
    assert contents("".join(texts)) == [each for text in texts for each in contents(text)]


@given(st.lists(samples, min_size=2, max_size=3), st.integers(0, 99))
@seeded
def test_interleaved_hosts_read_like_their_parts(texts, seed):
    queues = [text.splitlines() for text in texts]
    turns = [host for host, queue in enumerate(queues) for _ in queue]
    random.Random(seed).shuffle(turns)
    paste = "".join(f"st{host}: {queues[host].pop(0)}\n" for host in turns)
    found = {output.label: (output.kind.title, output.text.strip()) for output in split(paste).outputs}
    assert found == {f"st{host}": contents(text)[0] for host, text in enumerate(texts)}


@pytest.mark.parametrize("text", SAMPLES, ids=NAMES)
def test_salt_and_ansible_wrap_an_output_under_its_host(text):
    salt = f"st1:\n{prefixed('    ', text)}"
    playbook = f"ok: [st1] => {json.dumps({'msg': text}, indent=4)}\n"
    for paste in (salt, json.dumps({"st1": text}, indent=4), playbook):
        known = [output for output in split(paste).outputs if output.kind is not kinds.UNKNOWN]
        assert [(output.label, output.text.split()) for output in known] == [("st1", text.split())]


def test_an_indented_block_between_sentences_loses_its_prefix():
    text = SAMPLES[NAMES.index("pastes/07-specs-rgw-mds.yaml")]
    found = contents(f"This is ours:\n\n{prefixed('    [10:00:01] ', text)}\nThank you\n")
    assert [title for title, _ in found] == [kinds.UNKNOWN.title, kinds.YAML.title, kinds.UNKNOWN.title]
    assert found[1:2] == contents(text)


def test_a_drive_groups_name_is_not_taken_for_a_minions():
    text = "fast:\n    data_devices:\n        all: true\n"
    assert contents(text) == contents(f"st1:\n{prefixed('    ', text)}") == [(kinds.YAML.title, text.strip())]


LINES = [line for text in (*SAMPLES, *PROMPTS) for line in text.splitlines()[:12] if "\x1b" not in line]


@given(st.lists(st.tuples(st.sampled_from(("", "", "", *PREFIXES[:-1])), st.sampled_from(LINES)), max_size=30))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_every_line_is_in_one_output_or_is_framing(lines):
    texts = [prefix.format(number=number) + line for number, (prefix, line) in enumerate(lines, 1)]
    paste = split("\n".join(texts))
    placed = [line for output in paste.outputs for line in output.lines] + paste.framing
    numbers = [number for line in placed for first, last in find_ranges([line]) for number in range(first, last + 1)]
    assert len(numbers) == len(set(numbers))
    assert set(numbers) >= {number for number, (_, line) in enumerate(lines, 1) if line.strip()}
