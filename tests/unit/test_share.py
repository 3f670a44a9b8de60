import json

from support import FSID, drive, planned, surveyed

from cephra.plan import share

IDENTITY = share.Identity(FSID, "PRIVATE-SSH", "public", "CEPHX-SECRET")


def test_a_minion_gets_only_the_secrets_of_its_roles():
    survey = surveyed()
    survey.members["client"] = ["h3"]
    plan = planned(survey, ra="lab")
    texts = {host: json.dumps(share.for_cluster(plan, survey, IDENTITY, host)) for host in survey.inventory}
    assert [host for host, text in texts.items() if "PRIVATE-SSH" in text] == ["h1"]
    assert [host for host, text in texts.items() if "CEPHX-SECRET" in text] == ["h1", "h3"]


def test_a_spec_lists_only_the_drives_that_are_not_osds_yet():
    survey = surveyed()
    survey.inventory["h1"]["drives"] = [drive(0, osd_of=FSID), drive(1)]
    host = share.for_cluster(planned(survey, ra="micron-9300"), survey, IDENTITY, "h1")["admin"]["osd_hosts"][0]
    assert host["osds"] == 4
    assert host["spec"]["spec"] == {"data_devices": {"paths": ["/dev/nvme1n1"]}, "method": "lvm", "osds_per_device": 2}


def test_knobs_out_of_reach_are_not_tried():
    knobs = {key: {"writable": False} for key in ("sysctl.vm.swappiness", "transparent_hugepages")}
    own = share.for_node(planned(ra="micron-9300").settings, ["osd"], knobs)
    assert own["transparent_hugepages"] is None
    assert "vm.swappiness" not in own["sysctl"]
    assert "kernel.pid_max" in own["sysctl"]
