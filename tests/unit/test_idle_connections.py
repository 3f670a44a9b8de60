"""A gateway behind a proxy that closes idle connections, as cephadm's ingress does. The times are scaled down."""

import contextlib
import json
import select
import signal
import time

import pytest
import s3_server

from cephra.drivers import s3_checks
from cephra.tools.generator import meter, s3_client
from cephra.tools.generator.job import Job
from cephra.tools.generator.s3_client import Connection, Unreachable
from cephra.tools.generator.s3_load import Objects
from cephra.tools.results import Client

TIMEOUT_S = 0.2
BUCKET = f"{s3_server.PREFIX}0"


class Impatient(s3_server.Handler):
    """Closes a connection that is idle, with status 408 if it never had a request."""

    def handle(self):
        self.server.connections += 1
        if not self.has_request():
            self.wfile.write(b"HTTP/1.1 408 Request Time-out\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        self.handle_one_request()
        while not self.close_connection and self.has_request():
            self.handle_one_request()

    def has_request(self):
        return select.select([self.connection], [], [], TIMEOUT_S)[0]


@pytest.fixture
def gateway(monkeypatch):
    monkeypatch.setattr(s3_client, "IDLE_S", TIMEOUT_S / 4)
    with s3_server.gateway(Impatient) as server:
        server.buckets[BUCKET], server.connections = {}, 0
        yield server


def put(connection, key, size):
    return connection.request("PUT", f"/{BUCKET}/{key}", "", iter([bytes(size)]), size)


@pytest.mark.parametrize("size", [10, 4 * 2**20])
def test_a_request_that_meets_a_closed_connection_arrives_once_and_whole(gateway, size):
    with contextlib.closing(Connection(gateway.access, timeout_s=30)) as connection:
        for key in ("on-a-new-connection", "on-a-used-one"):
            time.sleep(1.5 * TIMEOUT_S)
            assert put(connection, key, size).status == 200
    assert (gateway.requests, connection.resent_requests) == ({"PUT": 2}, 2)
    (verdict,) = s3_checks.note_resent_requests([Client("one", counts={"resent_requests": connection.resent_requests})])
    assert verdict.passed is None
    assert [len(content) for content in gateway.buckets[BUCKET].values()] == [size, size]


def test_a_request_that_is_lost_on_a_busy_connection_is_not_sent_again(gateway, monkeypatch):
    monkeypatch.setattr(s3_client, "IDLE_S", 60)
    gateway.meddle = lambda handler: setattr(handler, "close_connection", True) or True
    with contextlib.closing(Connection(gateway.access, timeout_s=30)) as connection, pytest.raises(Unreachable):
        put(connection, "lost", 10)
    assert gateway.requests == {"PUT": 1}


def test_at_a_low_rate_connections_are_replaced_before_their_request_is_due(gateway, monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    monkeypatch.setattr(meter, "PREPARE_NS", 20 * 10**6)
    job = Job("s3", 0, 1, {"put": 1}, rate=2, most_new=3, runtime_s=60, sizes={"10": 1})
    meter.Meter(job, Objects(job, gateway.access)).run()

    result = json.loads(capsys.readouterr().out.splitlines()[-1])["result"]
    assert (result["errors"], result["requests"], gateway.requests) == ({}, 3, {"PUT": 3})
    assert gateway.connections >= 3
    assert result["counts"]["resent_requests"] < 2
