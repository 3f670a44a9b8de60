"""A real observer lives on the heartbeats that it fetches from the master's file server, and ends without them."""

import contextlib

import pytest
import salt.config
from support import succeeds

from cephra.master.fleet import connect
from cephra.metrics.relay import Relay
from cephra.node.bench.control import LEASE_EXPIRED
from cephra.node.functions import cephra_load
from cephra.run.sampling.leases import Leases

pytestmark = pytest.mark.lts
LEASE_S = 6


def test_an_observer_outlives_its_lease_only_while_heartbeats_come(site, master):
    site.write(roles={"mon": "one", "osd": "one", "client": "one"})
    succeeds(site.orchestrate("check"))
    key_of = Relay(site.home / "state").key_of
    seconds = []
    beats = set()

    with contextlib.closing(connect(salt.config.master_config(master.config_file), key_of=key_of)) as fleet:
        leases = Leases(fleet, {"one": key_of("one")}, "token")

        def beat_for_a_lease(tag, minion, message):
            seconds.extend(sample["time"] for sample in message["samples"])
            beats.add(message["beat"])
            if seconds[-1] - seconds[0] < LEASE_S:
                leases.write_heartbeat()

        watched = {"one": {"drives": [], "interfaces": ["lo"]}}
        observe = cephra_load.observe(watched, "token", LEASE_S, leases.write_heartbeat())
        answers = fleet.try_call(["one"], observe, 90, beat_for_a_lease, heartbeat="cephra/use/token")

    assert answers.returned == {"one": LEASE_EXPIRED}
    assert seconds[-1] - seconds[0] > LEASE_S
    assert len(beats - {None}) >= 2
