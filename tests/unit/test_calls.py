"""A function that minions run is declared once: the master gets its calls, and Salt's loader its wrapper."""

from pathlib import Path

import pytest
import salt.config
import salt.loader
import salt.minion
from salt.exceptions import CommandExecutionError, SaltInvocationError

from cephra.calls import Call, ExecutionModule, Minion
from cephra.node.bench.control import Control
from cephra.node.functions import cephra_cluster, cephra_existing, cephra_load, cephra_node, cephra_probe
from cephra.node.inventory.types import InventoryReply
from cephra.results.validation import require_type
from cephra.workspace import TREE

MODULES = [module.MODULE for module in (cephra_cluster, cephra_existing, cephra_load, cephra_node, cephra_probe)]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """The functions that Salt's loader finds in `_modules`."""
    folder = str(tmp_path_factory.mktemp("minion"))
    opts = {**salt.config.DEFAULT_MINION_OPTS, "id": "node1", "cachedir": folder, "extension_modules": folder}
    opts |= {"grains": {}, "module_dirs": [str(TREE / "_modules")]}
    return salt.loader.minion_mods(opts, whitelist=[module.name for module in MODULES])


def test_a_call_names_its_arguments_and_runs_nothing():
    call = cephra_cluster.stop_osds("fsid", ["osd.1"], at_most_s=60)
    assert call == Call("cephra_cluster.stop_osds", {"fsid": "fsid", "names": ["osd.1"], "at_most_s": 60})
    with pytest.raises(TypeError, match="at_most_s"):
        cephra_cluster.stop_osds("fsid", ["osd.1"])


def test_a_name_cannot_be_declared_twice():
    module = ExecutionModule("toy")
    module.function(lambda minion: None)
    with pytest.raises(ValueError, match="declared twice"):
        module.function(lambda minion: None)


def test_salt_offers_each_declared_function_with_its_example_and_nothing_else(loaded):
    for module in MODULES:
        for function in module.functions.values():
            assert f" {function.name}" in loaded[function.name].__doc__
    assert not any(f"cephra_load.{name}" in loaded for name in ("export", "cephra_load", "MODULE", "_stop_file"))


def test_salt_passes_a_jobs_arguments_and_the_minion(loaded):
    def run_job(function, *arguments):
        args, kwargs = salt.minion.load_args_and_kwargs(loaded[function], list(arguments), {"jid": "1"})
        return loaded[function](*args, **kwargs)

    run_job("cephra_load.renew", {"__kwarg__": True, "resend": {"node1": [7], "node2": [8]}})
    assert Control(Path(loaded.opts["cachedir"], "cephra")).read_resend_request().seconds == [7]
    with pytest.raises(SaltInvocationError, match="minion"):
        run_job("cephra_node.hello", {"__kwarg__": True, "minion": "another"})


def test_an_error_fails_the_job_with_its_message_alone(loaded):
    with pytest.raises(CommandExecutionError, match="this host has no cluster no-such-fsid"):
        loaded["cephra_cluster.snapshot"]("no-such-fsid")


@pytest.mark.parametrize(("answer", "offered"), [("18.2.7-2", "18.2.7-2"), ("", ""), ({}, "")])
def test_a_new_host_has_an_inventory_whatever_apt_knows_of_cephs_packages(answer, offered):
    functions = {"pkg.version": lambda name: "", "pkg.latest_version": lambda name, refresh: answer}
    grains = {"os": "Debian", "os_family": "Debian", "saltversion": "3008.4"}
    minion = Minion({"id": "node1"}, grains, functions, ceph=None)
    inventory = require_type(cephra_node.inventory.body(minion), InventoryReply, "node1")
    assert inventory["packages"]["cephadm"] == {"offered": offered}
