"""A minion can put a return on the bus in another's name. The conductor does not take it."""

import contextlib
import subprocess
import sys

import pytest
import salt.config
from support import succeeds

from cephra.calls import Call
from cephra.master.bus import SaltBus
from cephra.master.fleet import UNPROVEN, SaltFleet, connect
from cephra.metrics.relay import Relay

pytestmark = pytest.mark.lts

FORGE = """
import sys, salt.channel.client, salt.config, salt.crypt
opts = salt.config.minion_config(sys.argv[1])
opts["master_uri"] = f"tcp://{opts['master']}:{opts['master_port']}"
forged = {"id": "one", "jid": sys.argv[2], "return": "forged", "retcode": 0, "success": True}
events = [{"tag": f"job/{sys.argv[2]}/ret/one", "data": forged}]
load = {"cmd": "_minion_event", "id": "two", "tok": salt.crypt.SAuth(opts).gen_token(b"salt")}
load |= {"tag": None, "data": None}
with salt.channel.client.ReqChannel.factory(opts) as channel:
    channel.send({**load, "events": events, "pretag": ""})
    channel.send({**load, "events": [{**events[0], "tag": "salt/" + events[0]["tag"]}], "pretag": None})
"""


def test_a_forged_return_reaches_the_bus_and_is_refused(site, master, stranger):
    site.write(roles={"mon": "one", "osd": "one", "client": "one"})
    succeeds(site.orchestrate("check"))
    opts = salt.config.master_config(master.config_file)
    key_of = Relay(site.home / "state").key_of
    sleep = Call("test.sleep", {"length": 60})

    class ForgedBus(SaltBus):
        def publish(self, minions, call, timeout, options):
            jid = super().publish(minions, call, timeout, options)
            if call == sleep:
                subprocess.run([sys.executable, "-c", FORGE, stranger.config_file, jid], check=True, timeout=60)
            return jid

    with contextlib.closing(ForgedBus(opts)) as bus:
        bus.connect()
        assert SaltFleet(bus, opts).try_call(["one"], sleep, 50).returned == {"one": "forged"}

        answers = SaltFleet(bus, opts, key_of=key_of).try_call(["one"], sleep, 50)
        assert (answers.returned, answers.silent) == ({}, {"one": UNPROVEN})

    with contextlib.closing(connect(opts, key_of=key_of)) as fleet:
        assert fleet.call_one("one", Call("test.echo", {"text": "its own"})) == "its own"
        fleet.call_one("one", Call("saltutil.term_all_jobs", {}))
