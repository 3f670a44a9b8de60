"""Every module, function, class, method and argument of a release is still there.

A line of fixtures/released-names.txt is a module and its names. `=` marks an argument that has a default.
"""

import functools
import importlib
import inspect
import subprocess
import sys

import pytest
from support import FIXTURES

from cephra import _moved

RELEASED = {module: names for module, *names in map(str.split, (FIXTURES / "released-names.txt").open())}


def fault(module, entry):
    name, has_arguments, listed = entry.rstrip(")").partition("(")
    try:
        found = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        return "is gone"
    if not has_arguments:
        return None
    today, arguments = inspect.signature(found), list(filter(None, listed.split(",")))
    named = [each for each in arguments if not each.startswith("*")]
    positional = [
        each.rstrip("=") for each in arguments[: next((n for n, a in enumerate(arguments) if "*" in a), None)]
    ]
    lost = [each for each in named if each.rstrip("=") not in today.parameters]
    needed = [key for key, each in today.parameters.items() if each.default is each.empty and "*" not in str(each)]
    if lost or list(today.parameters)[: len(positional)] != positional or set(needed) - set(named):
        return f"takes ({', '.join(today.parameters)}) today"
    return None


def test_released_names_take_their_arguments():
    faults = [
        f"{name}:{entry} {why}"
        for name, entries in RELEASED.items()
        for module in [importlib.import_module(name)]
        for entry in entries
        if (why := fault(module, entry))
    ]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("entry", ["gone", "Run.gone", "find(runs,title)", "find(name,runs)", "find(runs,name=)"])
def test_a_break_would_be_noticed(entry):
    assert fault(importlib.import_module("cephra.run.record"), entry)


def test_the_table_has_released_names_only():
    for old in _moved.MOVED:
        module, _, name = old.partition(":")
        assert not name or name in {entry.partition("(")[0] for entry in RELEASED[f"cephra.{module}"]}, old
        assert f"cephra.{module}" in RELEASED


def test_a_name_that_is_replaced_in_an_old_module_is_replaced_in_the_new_one(monkeypatch):
    from cephra.results import record as new
    from cephra.run import record as old

    with monkeypatch.context() as patch:
        patch.setattr(old, "RESERVE", 1)
        assert new.RESERVE == 1
    assert old.RESERVE == new.RESERVE > 1


def test_an_old_package_does_not_hide_the_new_one():
    from cephra.report.size import count as old

    from cephra.sizing import count as new

    assert (old.__name__, new.__name__) == ("cephra.report.size.count", "cephra.sizing.count")


def test_old_names_work_with_a_star_and_with_python_m(tmp_path):
    names = {}
    exec("from cephra.run.record import *", names)
    assert names["Run"].__module__ == "cephra.results.record"
    done = subprocess.run([sys.executable, "-m", "cephra.report.follow"], capture_output=True, text=True)
    assert "report/html/follow.py" in done.stderr
