"""From the conductor to InfluxDB without a master: slow writes, refusals and outages."""

import contextlib
import gzip
import json
import re
import threading
import time

import pytest
import servers
from support import command, planned, resolved

from cephra import files
from cephra.clock import SYSTEM_CLOCK
from cephra.metrics import series
from cephra.metrics.influx import Database
from cephra.metrics.relay import Relay
from cephra.model.results import NetworkResult
from cephra.results.head import FORMAT
from cephra.run.sampling import delivery
from cephra.run.sampling.reporter import Reporter
from cephra.tools.command import wait_until

DAY = 86400


class Bus:
    """Hands the conductor's events to the reactor's end of the relay."""

    clock = SYSTEM_CLOCK

    def __init__(self, relay):
        self.relay, self.tags, self.reporter = relay, [], None

    def fire(self, tag, event):
        self.tags.append(tag)
        self.relay.pass_on(event)

    def wait(self, pending, seconds):
        assert not wait_until(lambda: self.reporter.tick() or pending(), 30, 0.02)


def conductor(folder, database):
    """The reporter of the run `now`, its bus, and the lines that it says."""
    bus, said = Bus(Relay(folder / "state")), []
    settings = resolved({"influxdb": {"url": database.url, "database": database.database}}).settings.influxdb
    bus.reporter = Reporter(bus, bus.relay, settings, "now", "ra", folder / "runs", said.append)
    bus.relay.set_database(database)
    return bus.reporter, bus, said


def stored_run(folder, name, times):
    """A run folder with one sample at each of `times`."""
    run = folder / "runs" / name
    files.write_json(run / "run.json", {"format": FORMAT, "status": "complete", "ra": "ra", "started": 0})
    files.write_json(run / "plan.json", planned().as_json())
    (run / "samples").mkdir()
    rows = "".join(json.dumps({"time": at, "progress": {"done": 0.5}}) + "\n" for at in times)
    (run / "samples/all.jsonl.gz").write_bytes(gzip.compress(rows.encode()))
    return run


def result(ended):
    path = {"source": "a", "target": "b", "streams": 1, "runtime_s": 1}
    return NetworkResult(
        name=f"path-{ended}", workload="network", valid=True, problems=[], started=ended - 1, ended=ended, **path
    )


def steps(name, count=1, at=0):
    return [series.convert_step({"run": name}, "stage", "step", at + second) for second in range(count)]


def count(database, field, measurement):
    return sum(row["count"] for row in database.query(f'SELECT count("{field}") FROM {measurement}'))


def receipts(relay, number):
    found = {}
    assert not wait_until(lambda: found.update(relay.take_receipts()) or (len(found) < number and "too few"), 30, 0.02)
    return found


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with servers.influxd(tmp_path_factory.mktemp("influxdb"), "max-body-size = 100000\n") as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def forgetful(url, tmp_path):
    """A real database that keeps a day, and takes 100 kB in one write."""
    database = Database(url, tmp_path.name)
    database.query(f'CREATE DATABASE "{database.database}" WITH DURATION 1d')
    return database


@contextlib.contextmanager
def holding_writes(status=lambda body: 204):
    """A server that answers no write until it is let. It gives the writes as they come, each a list of lines."""
    writes, let = [], threading.Event()

    def answer(method, path, query, authorization, body):
        if method == "GET":
            return 200, {"results": [{"series": [{"columns": ["name"], "values": [["cephra"]]}]}]}
        writes.append(body.splitlines())
        let.wait(30)
        return status(body), {"error": "partial write: points beyond retention policy"}

    with servers.serving(answer) as url:
        try:
            yield Database(url, "cephra"), writes, let
        finally:
            let.set()


def behind_a_slow_write(folder, batches, status=lambda body: 204):
    """Each batch's receipt, and the writes that they took."""
    relay = Relay(folder)
    with holding_writes(status) as (database, writes, let):
        relay.set_database(database)
        relay.pass_on(relay.seal(steps("first")))
        assert not wait_until(lambda: not writes and "no write", 30, 0.02)
        for event in (events := [relay.seal(batch) for batch in batches]):
            relay.pass_on(event)
        let.set()
        found = receipts(relay, len(events) + 1)
    return [found[event["signature"]] for event in events], writes[1:]


@pytest.mark.parametrize(("events", "points", "sizes"), [(50, 2, [100]), (5, 4500, [18000, 4500])])
def test_events_that_wait_share_writes_of_bounded_size(tmp_path, events, points, sizes):
    errors, writes = behind_a_slow_write(tmp_path, [steps(str(number), points) for number in range(events)])
    assert errors == [""] * events
    assert [len(lines) for lines in writes] == sizes


@pytest.mark.parametrize("bad", [steps("bad"), [{"fields": {"a": 1}}]], ids=["refused", "malformed"])
def test_a_bad_event_fails_alone(tmp_path, bad):
    batches = [steps("a"), steps("b"), bad, steps("c"), steps("d")]
    errors, writes = behind_a_slow_write(tmp_path, batches, lambda body: 400 if b"run=bad" in body else 204)
    assert [bool(error) for error in errors] == [False, False, True, False, False]
    assert sum(len(lines) for lines in writes if b"run=bad" not in b"".join(lines)) == 4


def test_a_gap_is_filled_several_events_at_a_time_and_is_kept_until_all_have_receipts(tmp_path):
    gaps = {str(stored_run(tmp_path, "earlier", range(1, 5002))): 0}
    files.write_json(tmp_path / "state/gaps.json", gaps)
    with holding_writes() as (database, writes, let):
        reporter, bus, said = conductor(tmp_path, database)
        for _ in range(5):
            reporter.tick()
        assert (len(bus.tags), files.read_json(tmp_path / "state/gaps.json")) == (2, gaps)
        let.set()
        assert (reporter.confirm(), said) == ([], [])
    assert (sum(map(len, writes)), files.read_json(tmp_path / "state/gaps.json")) == (5001, {})


def test_replay_merges_its_writes(tmp_path):
    run = stored_run(tmp_path, "earlier", range(1, 21001))
    with holding_writes() as (database, writes, let):
        let.set()
        finished = command("cephra", "replay", str(run), "--url", database.url, cwd=tmp_path)
    assert "Wrote 21,000 points" in finished.stdout, finished.stderr
    assert [len(lines) for lines in writes] == [20000, 1000]


@pytest.mark.parametrize("status", [400, 422, 401, 403, 413, 429, 500, 503])
def test_the_status_decides_whether_a_write_is_tried_again(tmp_path, status):
    run, passing = stored_run(tmp_path, "now", []), status not in (400, 422)
    with holding_writes(lambda body: status) as (database, _, let):
        let.set()
        reporter, _, said = conductor(tmp_path, database)
        reporter.step("stage", "step", time.time())
        warnings = reporter.confirm()
    assert len(said) == 1 and f"answered {status}" in said[0]
    assert bool(warnings) == passing
    assert delivery.Delivery(None, Relay(tmp_path / "state"), print).has_gap(run) == passing


def test_a_result_beyond_the_retention_is_said_once_and_holds_nothing_up(tmp_path, forgetful):
    now = time.time()
    stored_run(tmp_path, "now", [])
    reporter, _, said = conductor(tmp_path, forgetful)
    for ended in (now - 40 * DAY, now - 1, now - 30 * DAY, now):
        reporter.results([result(ended)])
        assert reporter.confirm() == []
    assert forgetful.count_results("now") == 2
    (line,) = said
    assert "answered 400: partial write: points beyond retention policy dropped=1. Some points of run now" in line


def test_a_gap_beyond_the_retention_is_closed_with_what_is_young_enough(tmp_path, forgetful):
    now = int(time.time())
    run = stored_run(tmp_path, "earlier", [*range(now - 41 * DAY, now - 40 * DAY, 10), now])
    files.write_json(tmp_path / "state/gaps.json", {str(run): 0})
    reporter, _, said = conductor(tmp_path, forgetful)
    assert reporter.confirm() == []
    assert (len(said), files.read_json(tmp_path / "state/gaps.json")) == (1, {})
    assert count(forgetful, "done", series.PROGRESS) == 1


def test_replay_writes_what_is_young_enough_and_then_fails(tmp_path, forgetful):
    now = int(time.time())
    run = stored_run(tmp_path, "earlier", [*range(now - 41 * DAY, now - 40 * DAY, 4), now])
    finished = command("cephra", "replay", str(run), "--url", forgetful.url, "--database", forgetful.database, cwd=run)
    assert finished.returncode and " ".join(finished.stderr.split()).count("beyond retention policy") == 1
    assert count(forgetful, "done", series.PROGRESS) == 1


def test_a_write_that_is_too_large_is_split(forgetful):
    forgetful.write(steps("large", 3000, time.time() - 3000))
    assert count(forgetful, "text", series.STEP) == 3000


def test_a_receipt_has_its_events_error(tmp_path, forgetful):
    relay = Relay(tmp_path)
    relay.set_database(forgetful)
    new = relay.seal(steps("new", 2, time.time()))
    old = relay.seal(steps("old"))
    for event in (new, old):
        relay.pass_on(event)
    errors = receipts(relay, 2)
    assert (errors[new["signature"]], count(forgetful, "text", series.STEP)) == ("", 2)
    assert "beyond retention policy" in errors[old["signature"]]


def test_results_are_counted_only_on_the_days_that_have_some(tmp_path, url, monkeypatch):
    database, now, asked, query = Database(url, "counted"), time.time(), [], Database.query
    database.ensure()
    reporter, _, _ = conductor(tmp_path, database)
    monkeypatch.setattr(Database, "query", lambda self, text, **run: asked.append(text) or query(self, text, **run))
    reporter.results([result(now - 400 * DAY), result(now)])
    assert reporter.confirm() == []
    spans = [re.findall(r"time >= (\d+)ms AND time < (\d+)ms", text) for text in asked]
    assert [int(end) - int(start) for span in spans for start, end in span] == [DAY * 1000] * 2
    reporter.resume([result(now - 9 * DAY)])
    assert "has 2 of this run's 3 results" in reporter.confirm()[0]
