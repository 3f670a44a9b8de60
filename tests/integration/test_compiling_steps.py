"""Salt compiles the orchestrations to the steps that the conductor expects."""

import json
import subprocess
import sys

import pytest

from cephra.workspace import Workspace

# In a process of its own, as Salt's loader leaves global state behind.
PROGRAM = """
import json, sys
import salt.config
from cephra.master.access import SaltMaster
from cephra.run.orchestration import steps_in
master = SaltMaster(salt.config.master_config(sys.argv[1]))
for sls_files in sys.argv[2:]:
    print(json.dumps([step.name for step in steps_in(master.low_states(sls_files.split(","), {}))]))
"""


@pytest.mark.lts
def test_for_a_variant_and_for_an_acceptance(site):
    config = Workspace(site.home).master_config
    argv = [sys.executable, "-c", PROGRAM, config, "orch.prepare,orch.cluster", "orch.accept"]
    for_variant, for_acceptance = map(json.loads, subprocess.check_output(argv, text=True).splitlines())
    assert for_variant[:2] == ["cephra.check", "cephra.node"]
    assert for_variant.index("cephra.ceph.osds") < for_variant.index("cephra.restart")
    assert for_variant[-1] == "cephra.client"
    assert for_acceptance[0] == "cephra.check_for_acceptance"
    assert for_acceptance[-3:] == ["cephra.fit_budget", "cephra.benchmark", "cephra.report"]
