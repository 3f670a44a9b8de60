import json

from support import FSID, planned, surveyed

from cephra.plan import minion_pillar as share

IDENTITY = share.Identity(FSID, "PRIVATE-SSH", "public", "CEPHX-SECRET")


def test_a_minion_gets_only_the_secrets_of_its_roles():
    survey = surveyed()
    survey.members["client"] = ["h3"]
    plan = planned(survey, ra="lab")
    texts = {host: json.dumps(share.for_cluster(plan, survey, IDENTITY, host)) for host in survey.inventory}
    assert [host for host, text in texts.items() if "PRIVATE-SSH" in text] == ["h1"]
    assert [host for host, text in texts.items() if "CEPHX-SECRET" in text] == ["h1", "h3"]


def test_knobs_out_of_reach_are_not_tried():
    survey = surveyed(tuning={key: {"writable": False} for key in ("sysctl.vm.swappiness", "transparent_hugepages")})
    knobs = share.for_node(planned(ra="micron-9300").settings, ["osd"], survey, "h1")["tuning"]["knobs"]
    assert knobs["sysctl:kernel.pid_max"] == "4194303"
    assert not [knob for knob in knobs if "swappiness" in knob or "hugepage" in knob]


def test_kernel_arguments_and_the_firewall_wait_for_consent():
    def knobs(ra, *allowed):
        return share.for_node(planned(ra=ra, allow_risky=list(allowed)).settings, ["osd"], surveyed(), "h1")["tuning"][
            "knobs"
        ]

    assert knobs("ceph-1tibps") == {}
    assert knobs("ceph-1tibps", "amd_iommu") == {"argument:amd_iommu=off": "on"}
    assert "service:firewalld" not in knobs("samsung-pm953-iops")
    assert knobs("samsung-pm953-iops", "firewall")["service:firewalld"] == "off"


def test_the_registrys_password_reaches_the_admin_host_only():
    survey = surveyed()
    plan = planned(
        survey, ra="lab", cephadm={"registry": {"url": "r.example.com", "username": "u", "password": "hunter2"}}
    )
    assert share.for_cluster(plan, survey, IDENTITY, "h1")["admin"]["registry"]["password"] == "hunter2"
    assert "hunter2" not in json.dumps([share.for_cluster(plan, survey, IDENTITY, "h2"), plan.as_json()])
    assert "hunter2" not in plan.settings.model_dump_json()
