"""Servers that are killed in mid-point. tests/lab has a valid point of each client, and test_in_the_lab.py the rest."""

import time

import faults
import pytest
from support import only, pillar, succeeds


@pytest.fixture(scope="module", autouse=True)
def prepared(lab):
    succeeds(lab.orchestrate("prepare", pillar({"ra": "lab-all"})))


def test_a_gateway_that_is_killed_in_mid_point_makes_it_invalid(lab):
    put = {"tool": "s3", "mode": "put", "block_size": "4KiB", "clients": 3, "queue_depth": 1, "runtime": 6}
    succeeds(lab.orchestrate("cluster", given := pillar(only({"put": put}, "lab-all"))))
    conductor = lab.start("benchmark", given)
    faults.until(faults.generators, "no point started")
    time.sleep(2)
    faults.kill(faults.processes("node2", "radosgw"))
    assert conductor.wait(600) == 0, conductor.stdout.read()
    run = lab.latest()
    assert "gateway http://192.0.2.12:8480" in " ".join(run["retried"][0]["problems"])
    assert [point["valid"] for point in run["points"]] == [True]
