"""The lab's cluster as someone else's: it has their data, and the master has forgotten that it built it."""

import contextlib

import pytest
import yaml
from support import only, pillar, refused, succeeds

WRITES = {"tool": "rbd", "mode": "randwrite", "block_size": "4KiB", "clients": 2, "queue_depth": 4}
SETTINGS = only({"writes": WRITES}, "lab", {"runtime": 3, "images": {"size": "32MiB"}})


def on_admin(lab, script):
    return succeeds(lab.shell("node1", "sh", "-ec", script))


def state(lab):
    """What must be the same afterwards."""
    osdmap = lab.ceph("osd", "dump")
    return {
        "config": lab.ceph("config", "dump"),
        "flags": osdmap["flags_set"],
        "starts": [osd["up_from"] for osd in osdmap["osds"]],
        "pools": [(pool["pool_name"], pool["size"], pool["pg_autoscale_mode"]) for pool in osdmap["pools"]],
        "data": on_admin(lab, "rbd export --no-progress theirs/disk - | sha256sum"),
    }


@contextlib.contextmanager
def forgotten(lab):
    site_file = lab.home / "site/site.sls"
    remembered = [lab.home / ".cephra/master/cephra" / name for name in ("identity.json", "survey.json")]
    contents = {path: path.read_bytes() for path in (site_file, *remembered)}
    own_site = yaml.safe_load(site_file.read_text())["cephra"]
    site = {key: own_site[key] for key in ("influxdb", "run")}
    site["roles"] = {"admin": "node1", "client": ["node2", "node3"]}
    site_file.write_text(yaml.safe_dump({"cephra": site}))
    for path in remembered:
        path.unlink()
    try:
        yield
    finally:
        for path, content in contents.items():
            path.write_bytes(content)


@pytest.fixture
def existing(lab):
    """It follows orch.clean, and gives the next tests the lab's own cluster back."""
    on_admin(
        lab,
        "ceph osd pool create theirs 4 --autoscale-mode=off; rbd pool init theirs; "
        "head -c 8M /dev/urandom | rbd import --no-progress - theirs/disk",
    )
    with forgotten(lab):
        yield lab
    on_admin(
        lab,
        "ceph config set mon mon_allow_pool_delete true; "
        "ceph osd pool rm theirs theirs --yes-i-really-really-mean-it; ceph config rm mon mon_allow_pool_delete",
    )
    succeeds(lab.orchestrate("prepare"))
    succeeds(lab.orchestrate("cluster"))


def test_it_is_measured_only_with_consent_and_left_as_it_was(existing):
    before = state(existing)
    refused(existing.orchestrate("deploy", pillar(SETTINGS)), "has other clients", "(theirs: ", "allow: [load]")
    allowed = pillar({**SETTINGS, "existing": {"allow": ["load"]}})
    succeeds(existing.orchestrate("deploy", allowed))
    run = existing.latest()
    assert (run["status"], run["drives"], run["network"]) == ("complete", [], [])
    assert [point["valid"] for point in run["points"]] == [True]
    succeeds(existing.orchestrate("clean", allowed))
    assert state(existing) == before
