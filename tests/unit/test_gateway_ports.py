"""cephadm opens the ports of gateways and metadata servers only in firewalld's default zone, so cephra does it."""

from dataclasses import replace

from support import SITE, resolved, surveyed

from cephra.plan import minion_pillar
from cephra.plan.cluster import ports

ON_STORAGE = {"zones": {"eth0": "storage", "eth9": "external"}}
EXISTING = {"roles": {"admin": "h1", "client": "h2", "rgw": "h1"}, "networks": SITE["networks"]}
ENDPOINT = {"urls": "http://s3.example.com", "access_key": "A", "secret_key": "B"}
OF_GANESHA = ["storage:12049", "storage:12050"]


def opened(survey, site=SITE, **settings):
    node = minion_pillar.for_node(resolved(site, ra="lab-all", **settings).settings, ["rgw"], survey, "h1")
    knobs = node["tuning"]["knobs"] if node["may_tune"] else {}
    return [knob.removeprefix("port:") for knob in knobs if knob.startswith("port:")]


def test_each_gateways_port_is_opened_in_the_zone_of_the_public_interface_and_tried():
    survey, s3 = surveyed(**ON_STORAGE), {"gateways_per_host": 2}
    assert opened(survey, s3=s3)[2:] == ["storage:6800-7568", "storage:8480", "storage:8481", *OF_GANESHA]
    needs = ports.list_needs(resolved(SITE, ra="lab-all", s3=s3).settings, survey)
    assert ports.Need("h3", "192.0.2.3", 8481, "a gateway", "client") in needs


def test_a_port_within_cephs_range_is_not_opened_twice():
    assert opened(surveyed(**ON_STORAGE), s3={"port": 7480})[2:] == ["storage:6800-7568", *OF_GANESHA]


def test_a_foreign_endpoint_needs_no_port():
    assert opened(surveyed(**ON_STORAGE), s3_endpoint=ENDPOINT)[2:] == ["storage:6800-7568", *OF_GANESHA]


def test_a_host_with_only_a_metadata_server_gets_cephs_range():
    survey = surveyed(**ON_STORAGE)
    members = {**survey.members, "mon": ["h2"], "mgr": ["h2"], "osd": ["h2", "h3"], "mds": ["h1"]}
    assert opened(replace(survey, members=members)) == ["storage:6800-7568"]


def test_an_existing_cluster_gets_only_the_gateways_ports_and_only_with_consent():
    members = {"admin": ["h1"], "client": ["h2"], "rgw": ["h1"], "osd": [], "mon": [], "mgr": []}
    survey = replace(surveyed(2, **ON_STORAGE), members=members)
    assert opened(survey, EXISTING, existing={"allow": ["services"]}) == ["storage:8480"]
    assert opened(survey, EXISTING) == []
