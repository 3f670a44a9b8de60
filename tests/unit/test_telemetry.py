"""The conductor's side of the samples, fed by hand. The lab test has real observers."""

import gzip
import json
import time
from unittest import mock

import pytest

from cephra import signing
from cephra.master.bus import Event
from cephra.results import record
from cephra.run.sampling.clocks import Clocks
from cephra.run.sampling.telemetry import Telemetry

NOW = int(time.time())


def sample(second, cpu=0.5):
    drives = {name: {"read_iops": 10, "busy": busy} for name, busy in (("a", 0.2), ("b", 0.9))}
    return {"time": NOW + second, "cpu": cpu, "memory_bytes": 1, "drives": drives, "nics": {}, "flapped": []}


@pytest.fixture
def rig(tmp_path):
    fleet = mock.Mock(patience=15, **{"wait.return_value": None})
    telemetry = Telemetry(fleet, record.Recorder(tmp_path / "run", {}, {}), mock.Mock(key_of=str.upper), {"h1": {}})
    telemetry.revive()
    token = fleet.publish.call_args.kwargs["token"]

    def send(*samples, host="h1", key="H1"):
        data = signing.signed(key, token, {"samples": samples, "sent": 0})
        telemetry.hear(Event(f"cephra/use/{token}", host, {"data": data}, 0))

    return telemetry, fleet, send


def test_means_are_of_the_measured_seconds_and_of_what_the_host_signed(rig):
    telemetry, _, send = rig
    window = telemetry.open(NOW, 2, 3)
    send(sample(3, cpu=1), key="H2")
    send(*(sample(second, cpu=second / 10) for second in range(1, 8)))
    send(sample(4, cpu=1), host="a stranger")
    expected = {"samples": 3, "cpu": 0.4, "memory_bytes": 1, "drive_read_iops": 20, "drive_busy": 0.9}
    assert window.means() == {"h1": pytest.approx(expected)}


def test_a_lost_sample_is_asked_for_again_and_kept_once(rig, tmp_path, monkeypatch):
    telemetry, fleet, send = rig
    window = telemetry.open(NOW, 0, 10)
    send(sample(1), sample(4))
    monkeypatch.setattr(time, "time", lambda: NOW + 10**4)
    telemetry.tick()
    assert fleet.publish_uncached.call_args.kwargs["resend"] == {"h1": [NOW + 2, NOW + 3]}
    for _ in range(2):
        send(sample(2), sample(3), sample(5))
    telemetry.flush()
    lines = gzip.decompress((tmp_path / "run" / window.file).read_bytes()).splitlines()
    assert sorted(json.loads(line)["time"] - NOW for line in lines) == [1, 2, 3, 4, 5]


def test_one_late_host_does_not_delay_the_seconds_after_it(tmp_path, monkeypatch):
    fleet, reporter = mock.Mock(patience=15, **{"wait.return_value": None}), mock.Mock(key_of=str.upper)
    telemetry = Telemetry(fleet, record.Recorder(tmp_path / "run", {}, {}), reporter, {"h1": {}, "h2": {}})
    telemetry.revive()
    token, flushed, began = fleet.publish.call_args.kwargs["token"], [], time.time()
    reporter.flush.side_effect = lambda: flushed.append(round(time.time() - began, 1))
    for at, host in ((1, "h1"), (1.1, "h2"), (2, "h1"), (2.7, None), (2.8, "h2"), (3, "h1"), (3.1, "h2")):
        monkeypatch.setattr(time, "time", lambda at=at: began + at)
        if host:
            data = signing.signed(host.upper(), token, {"samples": [sample(int(at))], "sent": 0})
            telemetry.hear(Event(f"cephra/use/{token}", host, {"data": data}, 0))
        telemetry.tick()
    assert flushed == [1.1, 2.7, 2.8, 3.1]


def test_only_a_clock_that_is_clearly_off_is_corrected():
    clocks = Clocks()
    for delay in (0.4, 0.003, 0.2):
        for host, ahead in (("a", 0), ("b", 0.002), ("c", -0.7)):
            clocks.read(host, 100 + ahead, 100 + delay)
    assert clocks.offsets() == pytest.approx({"a": 0, "b": 0.002, "c": -0.7})
    assert clocks.corrections() == pytest.approx({"c": -0.7})
