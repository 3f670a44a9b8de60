"""A state run of cephra's behind someone else's, on a real minion."""

import json
import signal
import subprocess

import pytest
from faults import until
from support import BIN, command, succeeds


@pytest.fixture
def salt(master):
    def call(*arguments):
        return json.loads(succeeds(command("salt", "-c", master.config_dir, "--out=json", "one", *arguments)))["one"]

    return call


@pytest.fixture
def behind_a_highstate(site, master, salt, tmp_path):
    """cephra's run of a state that only reads, waiting behind one that lasts until the returned file exists."""
    succeeds(site.orchestrate("check"))
    waiting = f"for n in $(seq 600); do [ -e {tmp_path}/go ] && break; sleep 0.2; done"
    succeeds(command("salt", "-c", master.config_dir, "--async", "one", "state.single", "cmd.run", f"name={waiting}"))

    def running():
        return [job["fun"] for job in salt("saltutil.running")]

    until(lambda: "state.single" in running(), "the other run did not start", 60)
    conductor = subprocess.Popen(
        [BIN / "salt-run", "cephra.apply", "osd", "cephra.node.paths"],
        cwd=site.home,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        until(lambda: "state.apply" in running(), "cephra's job does not wait its turn", 60)
        yield conductor, tmp_path / "go"
    finally:
        (tmp_path / "go").touch()
        conductor.kill()
        until(lambda: not running(), "a job is left", 60)


@pytest.mark.lts
def test_it_waits_its_turn(behind_a_highstate):
    conductor, go = behind_a_highstate
    go.touch()
    assert "no change" in conductor.communicate(timeout=120)[0]
    assert conductor.returncode == 0


def test_one_that_was_given_up_does_not_run_later(behind_a_highstate, site, salt):
    conductor, go = behind_a_highstate
    (jid,) = (job["jid"] for job in salt("saltutil.running") if job["fun"] == "state.apply")
    order = json.loads((site.home / "state/undo.json").read_text())[-1]["order"]
    conductor.send_signal(signal.SIGINT)
    assert "Stopped by Ctrl-C" in conductor.communicate(timeout=60)[0]
    until(lambda: salt("cephra_node.is_withdrawn", f"'{order}'"), "the minion was not told", 60)
    go.touch()

    def returned():
        return command("salt-run", "--out=json", "jobs.lookup_jid", jid, cwd=site.home).stdout

    until(lambda: "has withdrawn this state run" in returned(), "it ran all the same", 60)
