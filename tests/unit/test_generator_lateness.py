"""At a fixed rate, cephra-load shows a stall that lasts until the end of a point."""

import itertools
import signal
import time
from unittest import mock

from cephra.tools.generator import output
from cephra.tools.generator.job import Done, Job
from cephra.tools.generator.meter import Meter


def test_what_was_due_during_the_stall_counts_in_latency_and_not_in_iops(monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    calls = itertools.count()

    def get():
        if next(calls) == 10:
            time.sleep(1)
        return Done("get", 4096)

    target = mock.Mock(operations=lambda slot: {"get": get}, counts=dict)
    Meter(Job("s3", 0, 1, {"get": 1}, runtime_s=1, rate=100), target).run()

    (client,) = output.parse(capsys.readouterr().out)
    due = client.due["read"]
    assert (client.read.ios, due.ios, due.size) == (10, 10, 40_960)
    assert sum(due.histogram.values()) == 100
    assert sum(count for nanoseconds, count in due.histogram.items() if nanoseconds > 5e8) >= 39
