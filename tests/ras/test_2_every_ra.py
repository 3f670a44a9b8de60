"""Every paper's RA, shortened by the lab's site. Those with one layout follow each other on one cluster."""

import pytest
from support import pillar, succeeds

SAME_LAYOUT = [
    ("micron-9300", "supermicro-ultra", "supermicro-ultra-3x"),
    ("samsung-pm953-iops", "micron-9200"),
    ("ceph-1tibps", "samsung-pm953-throughput", "ceph-reef-rbd", "ceph-reef-s3", "ceph-squid-s3"),
]


@pytest.mark.parametrize(("ra", "first"), [(ra, ra == group[0]) for group in SAME_LAYOUT for ra in group])
def test_it_deploys_and_runs(lab, release, ra, first):
    if first and ra != "micron-9300":
        lab.tear_down()
    if ra == "ceph-squid-s3":  # its pool is erasure-coded, and has the name of the last RA's replicated one
        succeeds(lab.orchestrate("clean", pillar({"ra": "ceph-reef-s3"})))
    succeeds(lab.orchestrate("deploy", pillar({"ra": ra, "baseline": {"network": {"enabled": first}}})))
    run = lab.latest()
    assert (run["ra"], run["status"]) == (ra, "complete")
    assert run["ceph_version"].startswith(f"{release}.")
    assert len(run["points"]) >= 4
    assert len(run["cluster"]["mclock_capacity_iops"]) == run["osds"] == (3 if ra in SAME_LAYOUT[2] else 6)

    def running_with(option):
        return lab.ceph("tell", "osd.0", "config", "get", option)[option]

    if ra == "micron-9300" and release < 20:
        lab.assert_dbs_are_beside_their_osds(6)
    elif ra == "micron-9300":
        assert "Ceph 20 starts no raw OSD that has a separate DB" in [each["reason"] for each in run["deviations"]]
    if ra.startswith("samsung"):
        assert (running_with("osd_op_num_shards"), running_with("ms_bind_port_min")) == ("5", "7000")
        assert ":7000" in str(lab.ceph("osd", "find", "0")["addrs"])
        assert succeeds(lab.shell("node3", "cat", "/sys/class/net/eth0/mtu")) == "9000\n"
    if ra == "micron-9200":
        assert running_with("osd_op_num_shards") == "0"
        assert succeeds(lab.shell("node3", "cat", "/sys/class/net/eth0/mtu")) == "1500\n"
    if ra == "ceph-1tibps":
        assert (
            lab.ceph("osd", "pool", "get", "cephra-ec", "erasure_code_profile")["erasure_code_profile"] == "cephra-2-1"
        )
