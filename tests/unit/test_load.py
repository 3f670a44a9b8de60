"""The node's load runner, with small shell programs in place of the tools."""

import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import pytest

from cephra.drivers.base import BaseDriver
from cephra.drivers.task import Task
from cephra.node.bench import load, tasks
from cephra.node.bench.control import LOAD, Control
from cephra.node.bench.process import ToolProcess
from cephra.run.measure.checks import list_short_clients
from cephra.tools.command import wait_until
from cephra.tools.results import Client, Flow
from cephra.tools.sysfs import read


class Shell(BaseDriver):
    def prepare(self, request, host):
        return Task(request["name"], ["sh", "-c", request["script"]])


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setitem(tasks.BASELINE_DRIVERS, "shell", Shell())

    def run(*scripts, start_at=0, seconds=60, **options):
        requests = [{"kind": "shell", "name": "task", "script": script} for script in scripts]
        return load.run(requests, start_at, seconds, tmp_path / "stop", print, **options)

    return run


def test_tools_wait_for_the_agreed_time(run):
    start_at = time.time() + 0.2
    (report,) = run("echo out; echo err >&2", start_at=start_at)
    assert report["started"] >= start_at
    assert (report["status"], load.unpack(report["output"]), report["messages"]) == (0, "out\n", "err\n")


def test_a_hung_tool_is_killed(run):
    (report,) = run("exec sleep 600", seconds=0.1)
    assert (report["status"], report["cut_short"]) == (-15, "hung, and was killed at its deadline")


def test_a_tool_that_ignores_the_request_to_end_is_killed(run, monkeypatch):
    monkeypatch.setattr(load, "FAREWELL_S", 0.1)
    assert run("trap '' TERM; sleep 600", seconds=0.5)[0]["status"] == -9


def test_a_late_order_starts_nothing(run, tmp_path):
    (report,) = run(f"touch {tmp_path}/ran", start_at=time.time() - 1, punctual=True)
    assert report["cut_short"] == load.LATE
    assert not (tmp_path / "ran").exists()


def test_load_ends_when_its_lease_is_not_renewed(run, tmp_path):
    with Control(tmp_path).sole(LOAD, 0.2) as ended:
        assert run("exec sleep 600", ended=ended)[0]["cut_short"] == "ended, as the master fell silent"
        Control(tmp_path).renew()
        assert ended() is None


def test_halt_returns_once_the_load_has_ended(run, tmp_path):
    reports, running = [], threading.Event()

    def job():
        with Control(tmp_path).sole(LOAD) as ended:
            running.set()
            reports.extend(run("exec sleep 600", ended=ended))

    threading.Thread(target=job).start()
    assert running.wait(30)
    Control(tmp_path).halt()
    assert reports[0]["cut_short"] == "stopped by the master"


def test_a_tool_dies_with_its_job():
    script = (
        "from cephra.node.bench.gate import Gate;"
        "print(Gate().spawn(['sleep', '600'], {}, False).pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        tool = Path(f"/proc/{int(job.stdout.readline())}/cmdline")
        assert not wait_until(lambda: not read(tool).startswith("sleep") and "not started", 30, 0.02)
        job.kill()
    assert not wait_until(lambda: read(tool), 30, 0.02)


def test_one_failure_stops_the_others(run):
    failed, other = run("exit 3", "exec sleep 600")
    assert (failed["status"], failed["cut_short"], other["status"]) == (3, None, -15)


def test_the_master_can_stop_the_load(run, tmp_path):
    (tmp_path / "stop").touch()
    assert run("exec sleep 600")[0]["cut_short"] == "stopped by the master"


def test_a_missing_idle_or_early_client_is_a_fault():
    clients = [Client("whole", Flow(1, 1, 10, 1)), Client("early", Flow(1, 1, 4, 1)), Client("idle")]
    assert list_short_clients(clients, 4, 10) == [
        "3 of 4 clients reported",
        "client early did I/O for 4.0 of 10 s",
        "client idle did I/O for 0.0 of 10 s",
    ]


@pytest.mark.parametrize(("measured_s", "stalled_s"), [(0, 0), (2, 2), (60, 9)])
def test_a_pause_counts_only_as_far_as_it_lies_after_a_ramp_that_began_late(measured_s, stalled_s):
    task = types.SimpleNamespace(ramp_s=5, reader=types.SimpleNamespace(measured_s=measured_s))
    running = types.SimpleNamespace(task=task, started=time.time() - 100, progressed=time.time() - 9, stalled_s=0)
    ToolProcess.note_progress(running)
    assert running.stalled_s == pytest.approx(stalled_s, abs=0.9)
