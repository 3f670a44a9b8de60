"""The wheel, as built from the source distribution, and away from the checkout."""

import json
import os
import sys
import zipfile

import pytest
from support import command, succeeds

from cephra.workspace import TREE


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    succeeds(command("uv", "build", "--quiet", "--python", sys.executable, "--out-dir", folder, TREE))
    (wheel,) = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "installed")
    return folder / "installed"


def contents(folder):
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return {os.path.relpath(path, folder) for path in paths if "__pycache__" not in path}


def test_minions_are_served_the_same_files_as_from_the_checkout(unpacked):
    assert "_utils/cephra/node/version.py" in contents(TREE / "salt")
    assert contents(unpacked / "cephra/tree/salt") == contents(TREE / "salt")


def test_the_library_and_the_labs_files_are_whole(unpacked):
    assert {path for path in contents(unpacked / "cephra") if not path.startswith("tree/")} == contents(TREE / "cephra")


def test_a_working_folder_runs_on_the_installed_tree(unpacked, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(unpacked))
    succeeds(command("cephra", "init", tmp_path))
    assert f"{unpacked}/cephra/tree/salt" in (tmp_path / ".cephra/etc/master").read_text()
    shown = command("salt-run", "--out=json", "state.orchestrate_show_sls", "orch.deploy", cwd=tmp_path)
    (steps,) = json.loads(succeeds(shown)).values()
    assert {"check", "workloads", "results"} <= steps.keys()
    assert json.loads(succeeds(command("cephra", "plan", "--ra", "micron-9300", "--json", cwd=tmp_path)))["osds"] == 80
