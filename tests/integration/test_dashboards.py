"""The dashboards' bounds in time, which InfluxDB 3 needs."""

import re
import time

import dashboards
import pytest
import servers

from cephra.metrics import series
from cephra.metrics.influx import Database
from cephra.model.point import DriveTest, Point
from cephra.model.results import CephResult, DriveResult, NetworkResult

NAMES = ("live", "hosts", "results")
DAY = 86400


def variables(name):
    return {variable["name"]: variable for variable in dashboards.board(name)["templating"]["list"]}


@pytest.mark.parametrize("name", NAMES)
def test_every_query_has_a_start_and_an_end(name):
    lists = [variable for variable in variables(name).values() if variable["type"] == "query"]
    assert {variable["refresh"] for variable in lists} == {2}, "on a change of the time range"
    for each in lists + dashboards.targets(dashboards.board(name)):
        assert re.search(r"\$timeFilter|time >= .* AND time <= ", each["query"]), each["query"]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """With a run of today and one of 200 days ago, each with a baseline that is 20 days older."""
    figures = {"iops": 10, "bytes_per_s": 40960, "lat_mean_s": 0.1, "lat_p99_s": 0.2}
    point = Point(
        "point", "mixed", "rbd", "randrw", 50, 4096, clients=1, queue_depth=1, pool="p", ramp_s=0, runtime_s=1
    )
    path = {"source": "a", "target": "b", "streams": 1, "runtime_s": 1}
    test = DriveTest("mixed", "randread", 4096, jobs=1, queue_depth=1, ramp_s=0, runtime_s=1)
    drive = {"test": test, "host": "a", "drive": "d", "path": "/dev/d", "model": "m", "alone": True}
    on_disk = {"INFLUXDB_DATA_INDEX_VERSION": "tsi1"}  # the index in memory lists tags whatever their time
    with servers.influxd(tmp_path_factory.mktemp("influxdb"), environment=on_disk) as port:
        database = Database(f"http://127.0.0.1:{port}", "cephra")
        for run, at in (("new", time.time() - 60), ("old", time.time() - 200 * DAY)):
            tags = {"run": run}
            valid = {"name": "point", "workload": "mixed", "valid": True, "problems": [], "started": at, "ended": at}
            measured = series.convert_result(tags, CephResult(point=point, read=figures, write=figures, **valid))
            measured["fields"]["paper_iops"] = 30.0
            older = valid | {"ended": at - 20 * DAY}
            database.write(
                [
                    measured,
                    series.convert_result(tags, NetworkResult(share_of_link=1, **path, **valid)),
                    series.convert_result(tags, DriveResult(share_of_data_sheet=1, **drive, **older)),
                    *series.convert_row(tags, {"time": at, "progress": {"done": 1}}),
                    *series.convert_row(tags, {"time": at, "host": run, "cpu": 1, "memory_bytes": 1}),
                ]
            )
        yield database


@pytest.mark.parametrize("name", NAMES)
def test_an_older_run_is_offered_by_a_wider_reach_or_by_its_time_range(database, name):
    def offered(days_ago, within):
        end = time.time() - days_ago * DAY
        values = {**dashboards.time_range(end - 1800, end), "within": within}
        return [row["value"] for row in database.query(dashboards.filled(variables(name)["run"]["query"], values))]

    within = variables(name)["within"]
    assert offered(0, within["current"]["value"]) == ["new"]
    assert offered(200, within["current"]["value"]) == ["old"]
    assert offered(0, within["options"][-1]["value"]) == ["new", "old"]


def test_the_hosts_of_an_older_run_are_offered(database):
    values = {**dashboards.time_range(time.time() - 201 * DAY, time.time() - 199 * DAY), "run": "old"}
    assert [row["value"] for row in database.query(dashboards.filled(variables("hosts")["host"]["query"], values))] == [
        "old"
    ]


def test_results_include_a_baseline_from_before_the_time_range(database):
    dashboards.assert_every_query_has_data(database, {"id": "new", "started": time.time() - 120}, "results")
