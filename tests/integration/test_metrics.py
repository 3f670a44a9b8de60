import gzip
import json
import time

from pytestshellutils.utils.ports import get_unused_localhost_port
from support import (
    assert_follows_from_fio,
    assert_influxdb_equals,
    assert_replay_equals,
    command,
    succeeds,
)

from cephra.metrics import series
from cephra.metrics.relay import Relay
from cephra.tools.command import wait_until


def test_a_run_reaches_influxdb_through_the_reactor(site, influxdb, event_listener, master):
    started = time.time()
    output = succeeds(site.orchestrate("baseline"))
    run = site.latest()
    assert (run["format"], run["status"], len(run["drives"])) == (1, "complete", 1)
    assert_follows_from_fio(run, run["drives"][0])
    assert_influxdb_equals(influxdb, run)

    def rows(measurement):
        return influxdb.query(f'SELECT * FROM {measurement} WHERE "run" = $run', run=run["id"])

    assert len(rows("cephra_step")) == 10
    jobs = json.loads(succeeds(command("salt-run", "--out=json", "jobs.list_jobs", cwd=site.home)))
    assert "runner.cephra.record" not in {job["Function"] for job in jobs.values()}
    assert [row["event"] for row in rows("cephra_step") if row["step"] == "drives, bare"] == ["start", "end"]
    assert any(row["write_iops"] for row in rows("cephra_live"))

    events = event_listener.get_events([(master.id, "*")], after_time=started)
    assert any(event.tag == f"cephra/run/{run['id']}/result" for event in events)
    paths = [path for path in site.home.glob("runs/**/*") if path.is_file()]
    stored = [(gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode() for path in paths]
    public = "".join([output, *stored, *(repr(event.data) for event in events)])
    identity = json.loads((site.home / "state/identity.json").read_text())
    for secret in (
        influxdb.password,
        identity["client_key"],
        Relay(site.home / "state").key_of("one"),
        identity["ssh_private_key"].splitlines()[2],
    ):
        assert secret not in public


def test_text_arrives_unchanged_and_only_from_the_conductor(site, influxdb, master):
    succeeds(site.orchestrate("check"))
    name = '12:30, "naïve" = 🚀 {{ x }}'
    forged, real = ([series.convert_step({"run": run}, "stage", name, time.time())] for run in ("forged", "real"))
    seal = Relay(site.home / "state").seal
    forgery = {**seal(real), "points": forged}
    for data in (forgery, seal(real)):
        assert master.salt_run_cli().run("event.send", "cephra/run/test", data).returncode == 0

    def rows(run):
        return influxdb.query('SELECT * FROM cephra_step WHERE "run" = $run', run=run)

    assert not wait_until(lambda: not rows("real") and "not there", 30, 0.2)
    assert rows("real")[0]["step"] == name
    assert rows("forged") == []


def test_an_absent_influxdb_is_said_stops_nothing_and_gets_the_run_later(site, influxdb):
    finished = site.orchestrate("baseline", influxdb={"url": f"http://127.0.0.1:{get_unused_localhost_port()}"})
    succeeds(finished)
    assert "cannot be reached" in finished.stderr
    assert "cephra replay" in finished.stderr
    run = site.latest()
    assert (run["status"], influxdb.count_results(run["id"])) == ("complete", 0)
    assert "InfluxDB" not in site.orchestrate("check").stderr
    assert_influxdb_equals(influxdb, run)
    assert_replay_equals(influxdb, site.home, run)


def test_a_wrong_password_is_said(site):
    assert "answered 401" in site.orchestrate("check", influxdb={"password": "wrong"}).stderr
