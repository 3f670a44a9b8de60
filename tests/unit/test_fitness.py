import pytest
from support import FSID, SITE, drive, resolved, surveyed

from cephra.errors import Problems
from cephra.plan import fitness, roles
from cephra.ra.schema import Roles

LINK = {"interface": "eth0", "address": "192.0.2.1", "mtu": 1500}
EXT4 = drive(contents=["a signature of ext4"])


def faults(facts, wipe=(), spent=()):
    survey = surveyed()
    survey.inventory["h1"].update(facts)
    return list(fitness.check_hosts(resolved(SITE, drives={"wipe": list(wipe)}).settings, survey, spent))


def test_fit_hosts_have_no_faults():
    assert faults({}) == []
    assert faults({"drives": [drive(osd_of=FSID, in_use=["an OSD of this cluster"])], "clusters": [FSID]}) == []


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"clock_offset_s": -5}, "h1: its clock is at least 5s behind"),
        ({"hostname": "H2.example.com"}, "h1, h2: share the host name h2"),
        ({"hostname": "localhost"}, "host name is localhost"),
        ({"addresses": [{**LINK, "address": "203.0.113.1"}]}, "h1: no address in cephra.networks.public"),
        ({"addresses": [{**LINK, "address": "192.0.2.2"}]}, "share the address"),
        ({"addresses": [{**LINK, "mtu": 9000}]}, "9000 on h1; 1500 on h2, h3"),
        ({"clusters": ["another"]}, "which this master did not build"),
        ({"systemd": False}, "systemd"),
        ({"os_family": "Arch"}, "families only"),
        ({"drives": []}, "selects none of its drives; it has /dev/sda"),
        ({"drives": [drive(size=2**30)]}, "cephadm needs 5 GiB"),
    ],
)
def test_each_fault_is_named(facts, message):
    (fault,) = faults(facts)
    assert message in fault


def test_consent_covers_contents_once_and_never_use():
    assert "h1: /dev/nvme0n1 (serial S0) holds a signature of ext4" in faults({"drives": [EXT4]})[0]
    assert faults({"drives": [EXT4]}, wipe=["S0"]) == []
    assert "was used before" in faults({"drives": [EXT4]}, wipe=["S0"], spent=["S0"])[0]
    assert "is the system disk" in faults({"drives": [{**EXT4, "in_use": ["the system disk"]}]}, wipe=["S0"])[0]


def test_consent_must_name_exactly_one_drive():
    assert "no selected drive has the serial number S9" in faults({}, wipe=["S9"])[0]
    assert "2 drives have the serial number S200" in faults({"drives": [drive(serial="S200")]}, wipe=["S200"])[0]


def test_a_site_must_give_a_network_and_drives():
    assert len(list(fitness.check_site(resolved().settings))) == 2


def test_admin_and_managers_default_to_the_first_monitors():
    minions = ["n10", "n2", "n3"]
    members = roles.assign(Roles(mon="n*", osd=["n2"], client=["n3"]), minions, lambda target: minions)
    assert (members["admin"], members["mgr"]) == (["n2"], ["n2", "n3"])


def test_empty_and_unknown_targets_are_all_named():
    with pytest.raises(Problems) as error:
        roles.assign(Roles(mon="x*", osd=["typo"]), ["n1"], lambda target: [])
    assert len(error.value.problems) == 3
