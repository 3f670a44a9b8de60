"""The examples of docs/python.md run as they are printed."""

import re
import shutil

from support import FIXTURES

from cephra.workspace import TREE


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "runs/1")
    shutil.copy(FIXTURES / "fio-rbd-mixed.json", tmp_path / "fio.json")
    monkeypatch.chdir(tmp_path)
    printed = []
    for example in re.findall(r"```python\n(.*?)```", (TREE / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
        printed.append(capsys.readouterr().out)
    run, plan, latency = printed
    assert re.match(r"4k-random-70-30 .* \d+\.\d+\n", run)
    assert plan == "80 OSDs and 33 points\n"
    assert 0 < float(latency) < 1
