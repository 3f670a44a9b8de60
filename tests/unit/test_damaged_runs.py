"""A stored run with a figure that is null or not finite: no command gives a traceback, a pass or invalid JSON."""

import contextlib
import gzip
import json
import math
import os
import shutil
from pathlib import Path

import made_up
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from cephra.cli import app
from cephra.errors import CephraError
from cephra.results.run import Run
from cephra.run.sampling import replay

NOT_FINITE = [math.nan, math.inf, -math.inf, 10**400]
COMMANDS = [
    "show b",
    "show b --json",
    "report b --format markdown --output -",
    "report b --format csv --output -",
    "check b --against a --json",
    "check a --against b",
    "compare a b",
    "trend --json",
    "diagnose b --json",
    "size --run b --write-bandwidth 9GB/s --json",
    "runs --json",
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A working folder with the runs `a` and `b`."""
    home = tmp_path_factory.mktemp("home")
    benchmark = {"only": ["4k-random-70-30", "4m-object-write"], "limits": {"points": 1}, "iterations": 2}
    original = made_up.run(home / "original", baselines=False, benchmark=benchmark)
    for name in "ab":
        shutil.copytree(original.folder, home / "runs" / name)
    return home


def places(content, path=()):
    """The path of each number in a JSON document."""
    if isinstance(content, dict | list):
        for key in content if isinstance(content, dict) else range(len(content)):
            yield from places(content[key], (*path, key))
    elif type(content) in (int, float):
        yield path


@contextlib.contextmanager
def damaged(path, place, value):
    original = path.read_text()
    parent = content = json.loads(original)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    path.write_text(json.dumps(content))
    try:
        yield
    finally:
        path.write_text(original)


def invoke(home, command):
    """Returns the exit code, and the output or the error. A traceback or invalid JSON fails the test."""
    before = Path.cwd()
    os.chdir(home)
    try:
        done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    except CephraError as error:
        return 1, str(error)
    finally:
        os.chdir(before)
    if "--json" in command:
        json.loads(done.stdout, parse_constant=lambda word: pytest.fail(f"`{command}` printed {word}"))
    return done.exit_code, done.stdout


@settings(max_examples=30)
@given(data=st.data())
def test_any_damaged_number_is_refused_or_shown_as_unknown(home, data):
    path = data.draw(st.sampled_from(sorted((home / "runs/b").rglob("*.json"))))
    by_key = {}
    for place in places(json.loads(path.read_text())):
        by_key.setdefault(place[0], []).append(place)
    place = data.draw(st.sampled_from(list(by_key.values())).flatmap(st.sampled_from))
    value = data.draw(st.sampled_from([None, 0, -1, *NOT_FINITE]))
    command = data.draw(st.sampled_from(COMMANDS))
    with damaged(path, place, value):
        invoke(home, command)
        if value in NOT_FINITE:
            code, said = invoke(home, "check b --against a")
            assert code == 1
            assert path.name in said
            assert str(place[-1]) in said


@pytest.mark.parametrize("value", [None, math.nan, 1e300, 1e-320, -1])
def test_every_command_names_the_file_and_key_of_iops_that_are_no_measurement(home, value):
    path = min((home / "runs/b/results").iterdir())
    with damaged(path, ("read", "iops"), value):
        for command in COMMANDS:
            code, said = invoke(home, command)
            assert code == (0 if command.startswith("runs") else 1), command
            assert path.name in said, command
            assert "read.iops" in said, command


def test_replay_names_the_line_of_a_sample_that_is_not_finite(home, tmp_path):
    run = Run(shutil.copytree(home / "runs/a", tmp_path / "run"))
    (run.folder / "samples").mkdir()
    (run.folder / "samples/1.jsonl.gz").write_bytes(gzip.compress(b'{"time": 1, "host": "a", "cpu": NaN}\n'))
    with pytest.raises(CephraError, match=r"line 1 of .*1\.jsonl\.gz is damaged: `cpu` is not a finite number"):
        list(replay.replay_in_batches(run))


@pytest.mark.parametrize("command", ["check b --against a", "compare a b", "trend"])
@pytest.mark.parametrize("value", ["nan", "inf"])
def test_a_smallest_effect_that_is_not_finite_is_refused(home, command, value):
    code, said = invoke(home, f"{command} --min-effect {value}")
    assert code != 0
    assert code == 2 or "--min-effect: should be a number" in said
