"""A minion can put a return on the bus in another's name. The conductor does not take it."""

import contextlib
import subprocess
import sys

import pytest
import salt.config
from support import succeeds

from cephra.master.fleet import UNPROVEN, Fleet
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
    with contextlib.closing(Fleet(salt.config.master_config(master.config_file))) as fleet:
        order = fleet.order

        def order_and_forge(*job):
            jid = order(*job)
            subprocess.run([sys.executable, "-c", FORGE, stranger.config_file, jid], check=True, timeout=60)
            return jid

        fleet.order = order_and_forge
        assert fleet.try_call(["one"], "test.sleep", {"length": 60}, 50).returned == {"one": "forged"}

        fleet.key_of = Relay(site.home / "state").key_of
        answers = fleet.try_call(["one"], "test.sleep", {"length": 60}, 50)
        assert (answers.returned, answers.silent) == ({}, {"one": UNPROVEN})

        fleet.order = order
        assert fleet.call(["one"], "test.echo", text="its own") == {"one": "its own"}
        fleet.call(["one"], "saltutil.term_all_jobs")
