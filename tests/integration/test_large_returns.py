"""A job's return of any size arrives whole or fails by name, from a minion with Salt's default limit of 1 MiB."""

import contextlib

import pytest
import salt.config
from support import succeeds

from cephra.calls import Call
from cephra.master.fleet import connect
from cephra.metrics.relay import Relay

pytestmark = pytest.mark.lts
MIB = 2**20


def test_a_large_return_arrives_and_one_too_large_is_named(site, master, tmp_path):
    site.write(roles={"mon": "one", "osd": "one", "client": "one"})
    succeeds(site.orchestrate("check"))
    path = tmp_path / "result"
    opts = salt.config.master_config(master.config_file)
    read = Call("file.read", {"path": str(path)})
    with contextlib.closing(connect(opts, key_of=Relay(site.home / "state").key_of)) as fleet:
        path.write_text("x" * 5 * MIB)
        assert len(fleet.call_one("one", read)) == 5 * MIB

        path.write_text("x" * 61 * MIB)
        (problem,) = fleet.try_call(["one"], read, 60).problems()
        assert "its result has 61 MiB, and Salt can carry 60" in problem

        # This function returns None, but a text if it is run a second time.
        assert fleet.call(["one"], Call("file.makedirs", {"path": str(tmp_path / "new/file")})) == {"one": None}

    with contextlib.closing(connect(opts)) as fleet:  # an unsigned job, like anyone else's
        assert fleet.call(["one"], Call("config.get", {"key": "max_event_size"})) == {"one": MIB}
