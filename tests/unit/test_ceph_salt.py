"""ceph-salt's pillar as a layer of the site, and secrets that are referred to."""

import pytest
import yaml
from support import FSID, surveyed

from cephra.errors import CephraError
from cephra.master import ceph_salt as on_master
from cephra.plan import minion_pillar as share
from cephra.plan.build import build
from cephra.ra import ceph_salt, references
from cephra.ra.resolve import Layer, resolve

TREE = {
    "minions": {"all": ["h1", "h2", "h3", "load"], "admin": ["h2"], "cephadm": ["h1", "h2", "h3"], "latency": ["h1"]},
    "bootstrap_minion": "h3",
    "bootstrap_mon_ip": "192.0.2.3",
    "bootstrap_arguments": {"skip-firewalld": None, "cluster-network": "198.51.100.0/24", "log-to-file": ""},
    "bootstrap_ceph_conf": {"global": {"osd pool default size": 2}},
    "container": {
        "images": {"ceph": "registry.example.com/ceph:18"},
        "auth": {"registry": "registry.example.com", "username": "puller", "password": "of the registry"},
        "registries": [{"prefix": 'a"b', "location": "192.0.2.9:5000", "insecure": True}],
    },
    "dashboard": {"password": "of the dashboard"},
    "ssh": {"private_key": "-----BEGIN\nof ssh\n-----END", "public_key": "ssh-rsa AAAA"},
    "time_server": {"server_hosts": ["h1"], "external_time_servers": ["ntp.example.com"], "subnet": "192.0.2.0/24"},
}


def with_tree(site, pillar=None):
    return resolve(Layer("site.sls", site), pillar={"ceph-salt": TREE} if pillar is None else pillar, of_ceph_salt=TREE)


def test_it_fills_in_a_site():
    settings = with_tree({"roles": {"osd": ["h1", "h2"]}}).settings
    assert settings.roles.model_dump(exclude_none=True) == {
        "admin": ["h3"],
        "mon": ["h3", "h2", "h1"],
        "mgr": ["h3", "h2"],
        "osd": ["h1", "h2"],
        "client": ["load"],
    }
    assert (str(settings.networks.public), str(settings.networks.cluster)) == ("192.0.2.0/24", "198.51.100.0/24")
    assert settings.cephadm.bootstrap_arguments == ["--skip-firewalld", "--log-to-file"]
    assert settings.cephadm.registry.password.get_secret_value() == "of the registry"
    assert settings.time.servers == ["h1", "ntp.example.com"]
    assert settings.ceph.config == {"global": {"osd_pool_default_size": "2"}}


def test_secrets_are_referred_to_and_the_rest_is_listed():
    site, left_out = ceph_salt.convert_to_site({**TREE, "updates": {}})
    assert "of the" not in str(site) and "of ssh" not in str(site)
    assert set(left_out) == {"dashboard", "minions:latency", "updates"}


@pytest.mark.parametrize(
    ("site", "taken"),
    [
        ({}, True),
        ({"ceph_salt": False}, False),
        ({"roles": {"admin": "a", "client": "b"}}, False),
        ({"roles": {"mon": "a", "osd": "a", "client": "b"}}, False),
        ({"roles": {"mon": "a", "osd": "a", "client": "b"}, "ceph_salt": True}, True),
    ],
)
def test_a_site_that_names_all_its_hosts_is_left_alone(site, taken):
    assert with_tree(site).settings.cephadm.adopt is taken


def test_only_the_admin_host_gets_its_key():
    resolved, survey = with_tree({"drives": {"paths": "/dev/nvme*"}, "networks": {"cluster": None}}), surveyed()
    plan, identity = build(resolved, survey), share.Identity(FSID, "own", "own.pub", "cephx")
    admin, other = (share.for_cluster(plan, survey, identity, host) for host in ("h1", "h2"))
    assert admin["admin"]["ssh_private_key"] == TREE["ssh"]["private_key"] + "\n"
    assert other["ssh_public_key"] == "ssh-rsa AAAA" and "of ssh" not in str(other)
    node = share.for_node(resolved.settings, ["osd"], survey, "h1")
    assert node["time_servers"] == ["ntp.example.com"]
    assert node["registries"].splitlines()[1:3] == ['location = "192.0.2.9:5000"', 'prefix = "a\\"b"']


def test_a_secret_that_the_pillar_lacks_is_named():
    resolved = with_tree({"influxdb": {"password": references.refer_to("vault:influx")}}, {"vault": {"influx": 1234}})
    assert resolved.settings.influxdb.password.get_secret_value() == "1234"
    assert [line.split()[-1] for line in resolved.out_of_reach] == [
        "ceph-salt:container:auth:password",
        "ceph-salt:ssh:private_key",
    ]


@pytest.mark.parametrize("damage", [{"minions": {}}, {"minions": {"cephadm": "h1"}}, {"container": {"auth": "x"}}])
def test_a_damaged_tree_names_its_key(damage):
    with pytest.raises(CephraError, match=f"ceph-salt:{next(iter(damage))}"):
        ceph_salt.convert_to_site({**TREE, **damage})


def test_its_file_is_found_and_matters_only_to_a_site_that_needs_it(tmp_path):
    opts, file = {"pillar_roots": {"base": [str(tmp_path)]}}, tmp_path / "ceph-salt.sls"
    assert on_master.add_its_pillar(opts, {}) == {}
    file.write_text(yaml.safe_dump({"ceph-salt": TREE}))
    assert on_master.add_its_pillar(opts, {}) == {"ceph-salt": TREE}
    file.write_text("a: [")
    broken = on_master.add_its_pillar(opts, {})["ceph-salt"]
    assert resolve(Layer("site.sls", {"ceph_salt": False}), of_ceph_salt=broken)
    with pytest.raises(CephraError, match="cannot be read"):
        resolve(None, of_ceph_salt=broken)
