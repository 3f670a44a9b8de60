import pytest
from support import drive, surveyed

from cephra.errors import CephraError
from cephra.formats.importers import draft
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve


def drafted(survey, subnets=None):
    found = draft.draft_from_survey(
        survey, {host: ["192.0.2.0/24", *(subnets or {}).get(host, ())] for host in survey.inventory}
    )
    resolve(Layer("draft", reading.parse(found.text, "draft")["cephra"]))
    return found


def test_hosts_with_blank_nvme_hold_the_osds_and_no_used_drive_is_selected():
    survey = surveyed(8, drives=2)
    for number, facts in enumerate(survey.inventory.values(), 1):
        facts["cores"] = 20 - number
        if number <= 3:
            facts["addresses"].append({"interface": "eth1", "address": f"198.51.100.{number}", "bits_per_s": 10**11})
        else:
            facts["drives"] = [drive(number, path="/dev/sdb")]
    survey.inventory["h1"]["drives"][0] |= {"contents": ["has ext4"], "model": "{{ 1 }}\nx"}
    found = drafted(survey, {f"h{n}": ["198.51.100.0/24"] for n in (1, 2, 3)})
    assert found.site["roles"] == {"osd": ["h1", "h2", "h3"], "mon": ["h8", "h7", "h6"], "client": ["h4", "h5"]}
    assert found.site["networks"] == {"public": "192.0.2.0/24", "cluster": "198.51.100.0/24"}
    assert found.site["drives"] == {"serials": ["S101", "S200", "S201", "S300", "S301"]}
    assert "has ext4" in found.text and "{{" not in found.text


def test_hosts_that_all_have_drives_share_every_role():
    assert drafted(surveyed()).site["roles"] == {role: ["h1", "h2", "h3"] for role in ("mon", "osd", "client")}


def test_a_cluster_that_runs_is_measured_and_no_drive_is_selected():
    site = drafted(surveyed(clusters=["an fsid"], admin_key_type=1)).site
    assert site == {"roles": {"admin": ["h1"], "client": ["h2", "h3"]}, "existing": {"hosts": ["h1"]}}


def test_without_a_blank_drive_it_says_what_they_hold():
    survey = surveyed(1)
    survey.inventory["h1"]["drives"][0]["in_use"] = ["is mounted"]
    with pytest.raises(CephraError, match=r"No minion has a blank drive.*is mounted"):
        drafted(survey)
