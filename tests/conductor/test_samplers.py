"""A sampler's figures reach the run folder and InfluxDB by their declaration alone."""

import itertools
import socket
from pathlib import Path

import pytest

from cephra.node.bench import samplers
from cephra.node.bench.sampler import Aggregate, Figure, Measurement, Parts, Sampler
from cephra.results import record
from cephra.results.samples import read_rows
from cephra.run.sampling import replay
from conductor.fleet import RBD, only


class Cooling(Sampler):
    """The inlet is at 20 and 30 degrees in turns, and two fans run at 900 and 1100."""

    measurements = (
        Measurement([Figure("inlet_celsius", "celsius", over_time=Aggregate.MAX, over_hosts=Aggregate.MEAN)]),
        Measurement([Figure("rpm", "rotrpm", over_parts=Aggregate.MEAN)], "cephra_fan", Parts("fans", "fan", "fan_")),
    )
    open_samplers = 0

    def __init__(self):
        self._celsius = itertools.cycle((20, 30))

    @classmethod
    def start(cls, watched):
        cls.open_samplers += 1
        return cls()

    def sample(self):
        return {"inlet_celsius": next(self._celsius), "fans": {"front": {"rpm": 900}, "rear": {"rpm": 1100}}}

    def close(self):
        Cooling.open_samplers -= 1


def values(points, measurement, field, **tags):
    """The distinct values of a field among InfluxDB's points."""
    chosen = [
        point for point in points if point["measurement"] == measurement and tags.items() <= point["tags"].items()
    ]
    return {point["fields"][field] for point in chosen if field in point["fields"]}


def test_a_new_samplers_figures_and_watts_reach_the_run_and_influxdb(fleet, monkeypatch):
    monkeypatch.setattr(samplers, "SAMPLERS", [*samplers.SAMPLERS, Cooling])
    for minion in fleet.minions.values():
        minion.watts = 400 + 100 * minion.number
    # Hosts' samples are fired only if the site has a database. This one refuses to connect, and the run goes on.
    with socket.socket() as database:
        database.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{database.getsockname()[1]}"
        fleet.succeeds("benchmark", {**only(writes=RBD), "influxdb": {"url": url}})
    fleet.clock.sleep(1)
    assert Cooling.open_samplers == 0

    run = fleet.latest()
    (point,) = run["points"]
    use = point["use"]["node2"]
    assert (use["inlet_celsius"], use["fan_rpm"], use["watts"]) == (30, 1000, 500)
    stored = [row for row in read_rows(Path(run["folder"], point["samples"])) if row.get("host") == "node2"]
    assert {row["inlet_celsius"] for row in stored} == {20, 30}

    sent = [point for _, event in fleet.fired for point in event["points"]]
    replayed = list(itertools.chain.from_iterable(replay.replay_in_batches(record.find(fleet.home / "runs", "latest"))))
    for points in (sent, replayed):
        assert values(points, "cephra_host", "inlet_celsius", host="node2") == {20, 30}
        assert values(points, "cephra_host", "watts", host="node2") == {500}
        assert values(points, "cephra_fan", "rpm", host="node2", fan="rear") == {1100}
    assert values(replayed, "cephra_result", "hosts_watts") == {1500}
    assert values(replayed, "cephra_result", "hosts_inlet_celsius") == {30}


def test_hosts_are_not_added_up_if_one_lacks_the_figure():
    use = {"a": {"cpu": 0.2, "watts": 400, "drive_busy": 0.1}, "b": {"cpu": 0.4, "drive_busy": 0.5}}
    assert samplers.aggregate_hosts(use) == pytest.approx({"cpu": 0.3, "drive_busy": 0.5})
