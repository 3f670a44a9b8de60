"""The node's load runner, with small shell programs in place of the tools."""

import time

import pytest

from cephra.node import load, tasks
from cephra.run.load import short_of
from cephra.tools.results import Client, Flow


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr(tasks, "prepare", lambda request: tasks.Task("task", ["sh", "-c", request]))
    return lambda *scripts, start_at=0, seconds=60: load.run(scripts, start_at, seconds, tmp_path / "stop", print)


def test_tools_wait_for_the_agreed_time(run):
    start_at = time.time() + 0.2
    (report,) = run("echo out; echo err >&2", start_at=start_at)
    assert report["started"] >= start_at
    assert (report["status"], load.unpack(report["output"]), report["messages"]) == (0, "out\n", "err\n")


def test_a_hung_tool_is_killed(run):
    (report,) = run("sleep 600", seconds=0.1)
    assert (report["status"], report["cut_short"]) == (-9, "hung, and was killed at its deadline")


def test_one_failure_stops_the_others(run):
    failed, other = run("exit 3", "sleep 600")
    assert (failed["status"], failed["cut_short"], other["status"]) == (3, None, -9)


def test_the_master_can_stop_the_load(run, tmp_path):
    (tmp_path / "stop").touch()
    assert run("sleep 600")[0]["cut_short"] == "stopped by the master"


def test_a_missing_idle_or_early_client_is_a_fault():
    clients = [Client("whole", Flow(1, 1, 10, 1)), Client("early", Flow(1, 1, 4, 1)), Client("idle")]
    assert short_of(clients, 4, 10) == [
        "3 of 4 clients reported",
        "client early did I/O for 4.0 of 10 s",
        "client idle did I/O for 0.0 of 10 s",
    ]
