"""What several tiers of tests share."""

import contextlib
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cephra.plan.build import build
from cephra.plan.survey import Survey
from cephra.ra.resolve import Layer, resolve

BIN = Path(sys.executable).parent
FIXTURES = Path(__file__).parent / "fixtures"
FSID = "0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11"
SERIAL = f"SERIAL-{os.getpid()}"
"""Of a test's loop device. Tests that run side by side see each other's."""
GIB = 2**30
SITE = {"networks": {"public": "192.0.2.0/24"}, "drives": {"paths": ["/dev/nvme*"]}}


def command(program, *arguments, cwd=None, timeout=900):
    return subprocess.run(
        [str(BIN / program), *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=timeout
    )


def succeeds(finished):
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def refused(finished, *words):
    assert finished.returncode != 0, finished.stdout
    assert "Traceback" not in finished.stdout + finished.stderr
    for word in words:
        assert word in finished.stderr, finished.stderr


def resolved(site=None, **command_line):
    return resolve(Layer("site.sls", site or {}), [Layer("command line", command_line)])


def planned(survey=None, **command_line):
    return build(resolved(SITE, **command_line), survey)


def volume(path, size=1000 * GIB, **facts):
    return {"path": path, "size": size, "role": None, "osd": None, "lvm": False, "contents": [], **facts}


def drive(number=0, size=1000 * GIB, **facts):
    path = f"/dev/nvme{number}n1"
    return {
        **{"path": path, "id": f"S{number}", "serial": f"S{number}", "model": "Drive", "firmware": "1"},
        **{"size": size, "capacity": size, "devices": [path[5:]], "max_namespaces": 0, "numa_node": None},
        **{"pcie": "8.0 GT/s x4", "pcie_at_best": "8.0 GT/s x4", "wear_percent": 0},
        **{"in_use": [], "contents": [], "osd_of": None, "division": "whole", "volumes": [volume(path, size)]},
        **facts,
    }


def surveyed(count=3, drives=1, **first_host):
    """Made-up hosts h1, h2, ... that each have every role. Keywords change the inventory of the first."""
    inventory = {
        f"h{n}": {
            "hostname": f"h{n}",
            "os": "Debian 13",
            "os_family": "Debian",
            "systemd": True,
            "cpu": "A processor",
            "threads": 8,
            "cores": 4,
            "numa_nodes": 1,
            "kernel": "6.12",
            **dict.fromkeys(("iommu", "c_states", "mitigations", "device_mapper"), True),
            "memory": 64 * GIB,
            "clock_offset_s": 0.0,
            "clusters": [],
            "tuning": {},
            "addresses": [
                {"interface": "eth0", "address": f"192.0.2.{n}", "mtu": 1500, "bits_per_s": 10**10, "numa_node": None}
            ],
            "drives": [drive(n * 100 + each) for each in range(drives)],
            "other_drives": ["/dev/sda"],
        }
        for n in range(1, count + 1)
    }
    inventory["h1"].update(first_host)
    hosts = list(inventory)
    return Survey(FSID, {"admin": hosts[:1], "mgr": hosts[:2], "mon": hosts, "osd": hosts, "client": hosts}, inventory)


def assert_influxdb_equals(database, run):
    """Every result of a run, as `cephra show --json` gives it, is in InfluxDB with the very same figures.

    A histogram stays in the run folder.
    """
    keys = ("drives", "sync_writes", "network", "all_at_once", "osd_bench", "points", "retried")
    results = [result for key in keys for result in run[key]]
    assert results
    assert database.count_results(run["id"]) == len(results)
    rows = database.query('SELECT * FROM cephra_result WHERE "run" = $run', run=run["id"])
    for result in results:
        (row,) = (row for row in rows if (row["point"], row["time"]) == (result["name"], round(result["ended"] * 1000)))
        assert row["valid"] is result["valid"]
        assert row.get("bits_per_s") == result.get("bits_per_s")
        for way in ("read", "write"):
            stored = {key: value for key, value in row.items() if key.startswith(f"{way}_") and value is not None}
            figures = [(key, value) for key, value in (result.get(way) or {}).items() if key != "lat_bins"]
            assert stored == {f"{way}_{key}": value for key, value in figures if value is not None}


def assert_replay_equals(database, home, run):
    """`cephra replay` fills an empty database with the very series that the run left in this one."""
    empty = dataclasses.replace(database, database=f"replay-{run['id']}")
    succeeds(command("cephra", "replay", run["id"], "--database", empty.database, cwd=home))
    for name in (row["name"] for row in database.query("SHOW MEASUREMENTS")):
        text = f'SELECT * FROM {name} WHERE "run" = $run'
        sent, replayed = (
            sorted(json.dumps({k: v for k, v in row.items() if v is not None}, sort_keys=True) for row in rows)
            for rows in (database.query(text, run=run["id"]), empty.query(text, run=run["id"]))
        )
        assert sent == replayed, name


def assert_follows_from_fio(run, result):
    """Against the rates and means that fio worked out itself, which cephra does not read."""
    texts = [Path(run["folder"], path).read_text() for path in result["raw"] if path.endswith(".json")]
    jobs = [job for text in texts for job in json.loads(text[text.index("{") :])["jobs"]]
    assert len(jobs) == (result.get("clients") or result["jobs"])
    for way in ("read", "write"):
        if flows := [job[way] for job in jobs if job[way]["total_ios"]]:
            assert result[way]["iops"] == pytest.approx(sum(flow["iops"] for flow in flows), rel=1e-4)
            assert result[way]["bytes_per_s"] == pytest.approx(sum(flow["bw_bytes"] for flow in flows), rel=1e-4)
            means = [flow["lat_ns"]["mean"] / 1e9 for flow in flows]
            tails = [flow["lat_ns"]["percentile"]["99.000000"] / 1e9 for flow in flows]
            assert min(means) * 0.9999 <= result[way]["lat_mean_s"] <= max(means) * 1.0001
            assert min(tails) <= result[way]["lat_p99_s"] <= max(tails)
        else:
            assert result[way] is None


def pillar(settings):
    return f"pillar={json.dumps({'cephra': settings})}"


class Lab:
    def __init__(self, home):
        self.home = home

    def argv(self, *arguments):
        return [BIN / "cephra", *arguments]

    def cephra(self, *arguments):
        return command("cephra", *arguments, cwd=self.home, timeout=1500)

    def shell(self, node, *argv):
        return self.cephra("lab", "shell", node, "--", *argv)

    def ceph(self, *words):
        return json.loads(succeeds(self.shell("node1", "ceph", "--format=json", *words)))

    def orchestrate(self, stage, *arguments):
        return command("salt-run", "state.orchestrate", f"orch.{stage}", *arguments, cwd=self.home, timeout=5400)

    def start(self, stage, *arguments, **options):
        """In the background, and as from a terminal even if this process ignores Ctrl-C."""

        def listen():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        argv = [BIN / "salt-run", "state.orchestrate", f"orch.{stage}", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "preexec_fn": listen, **options}
        return subprocess.Popen(argv, cwd=self.home, text=True, **streams)

    def salt(self, *arguments):
        return command("salt", *arguments, cwd=self.home)

    def deploy(self, settings=None):
        """The run of a deployment that ends with a healthy cluster and every point valid."""
        print(succeeds(self.orchestrate("deploy", pillar(settings or {}))))
        run = self.latest()
        assert (run["status"], run["cluster"]["health"]["status"]) == ("complete", "HEALTH_OK")
        assert {point["valid"] for point in run["points"]} == {True}
        return run

    def latest(self):
        return json.loads(succeeds(self.cephra("show", "latest", "--json")))

    def renew(self):
        """Replace the lab with a bare one, for the tests that follow."""
        succeeds(self.cephra("lab", "down"))
        succeeds(self.cephra("lab", "up"))

    def tear_down(self):
        fsid = json.loads((self.home / ".cephra/master/cephra/identity.json").read_text())["fsid"]
        succeeds(self.orchestrate("teardown", pillar({"confirm": fsid})))

    def assert_dbs_are_beside_their_osds(self, count):
        osds = self.ceph("osd", "metadata")
        assert [osd["bluefs_dedicated_db"] for osd in osds] == ["1"] * count
        for osd in osds:
            on = [re.sub(r"^(nvme\d+)n\d+$", r"\1", osd[f"{part}_devices"]) for part in ("bluefs_db", "bluestore_bdev")]
            assert on[0] == on[1] != ""
            assert int(osd["bluefs_db_size"]) < int(osd["bluestore_bdev_size"])


@contextlib.contextmanager
def started_lab(home, *options):
    """A lab of its own, in place of any that runs. With CEPHRA_TEST_KEEP it stays up, to be looked at."""
    lab = Lab(home)
    succeeds(lab.cephra("lab", "down"))
    try:
        succeeds(lab.cephra("lab", "up", *options))
        yield lab
    finally:
        if not os.environ.get("CEPHRA_TEST_KEEP"):
            lab.cephra("lab", "down")


def only(workloads, ra, benchmark=None, **settings):
    """The settings of a new run of this RA, with these workloads in place of its own."""
    own = dict.fromkeys(resolved(ra=ra).settings.benchmark.workloads)
    assert not own.keys() & workloads.keys(), "it would be merged with the RA's"
    return {
        "ra": ra,
        "run": {"fresh": True},
        "benchmark": {**(benchmark or {}), "workloads": own | workloads},
        **settings,
    }
