import pytest
from support import resolved

from cephra.errors import Problems
from cephra.ra import catalog
from cephra.ra.layers import read_layer
from cephra.ra.resolve import resolve

WORKLOAD = {"tool": "rbd", "mode": "randread", "block_size": "8k", "clients": 1, "queue_depth": [1, 2]}


def problems(site=None, **command_line):
    with pytest.raises(Problems) as error:
        resolved(site, **command_line)
    return error.value.problems


def test_each_layer_beats_the_one_before():
    def runtime(site, **command_line):
        return resolved(site, **command_line).settings.benchmark.runtime

    site = {"ra": "lab", "benchmark": {"runtime": 7}}
    overridden = {
        **site,
        "overrides": {"lab": {"benchmark": {"runtime": 8}}, "micron-9300": {"benchmark": {"runtime": 1}}},
    }
    assert runtime({}) == 120
    assert runtime({"ra": "lab"}) == 4
    assert runtime(site) == 7
    assert runtime(overridden) == 8
    assert runtime(overridden, benchmark={"runtime": 7}) == 7
    assert runtime(overridden, ra="micron-9300") == 1


def test_a_sites_test_plan_replaces_the_ras_but_overrides_merge():
    own = {"benchmark": {"workloads": {"mine": WORKLOAD}}}
    assert list(resolved({"ra": "lab", **own}).settings.benchmark.workloads) == ["mine"]
    assert len(resolved({"ra": "lab", "overrides": {"lab": own}}).settings.benchmark.workloads) == 7
    assert len(resolved({"ra": "lab"}, **own).settings.benchmark.workloads) == 7


def test_without_an_ra_nothing_is_tuned():
    neutral = resolved({"ra": "micron-9300"}, ra=None)
    assert (neutral.name, neutral.settings.ceph.config, neutral.settings.os.sysctl) == ("neutral", {}, {})


def test_letter_case_and_spacing_do_not_matter():
    written = {
        "RA": " Micron-9300",
        "Layout": {"METHOD": "Raw"},
        "ceph": {"config": {"OSD": {"osd memory target": "2G"}}},
    }
    clean = {"ra": "micron-9300", "layout": {"method": "raw"}, "ceph": {"config": {"osd": {"osd_memory_target": "2G"}}}}
    assert resolved(written) == resolved(clean)


def test_all_faults_come_at_once_each_with_its_origin():
    site = {"ra": "lab", "drivs": {}, "overrides": {"micron-9300": {"pols": {}}}, "pools": {"cephra": {"size": True}}}
    assert sorted(problems(site, benchmark={"runtime": "soon"})) == [
        "command line: cephra.benchmark.runtime: 'soon' is not a time; write it like 30s, 10m or 1h30m",
        "site.sls: cephra.drivs: unknown key; did you mean drives?",
        "site.sls: cephra.overrides.micron-9300.pols: unknown key; did you mean pools?",
        "site.sls: cephra.pools.cephra.size: should be a number, not true or false",
    ]


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"ra": "micron-9400"}, "unknown RA 'micron-9400'; did you mean micron-9300?"),
        ({"overrides": {"labb": {}}}, "cephra.overrides.labb: unknown RA"),
        ({"benchmark": {"runtme": None}}, "unknown key"),
        ({"ra": "lab", "RA": "lab"}, "given twice"),
        ({"drives": {"wipe": [123]}}, "cephra.drives.wipe: should be text; put it in quotes"),
        ({"networks": {"public": "192.0.2.1/24"}}, "cephra.networks.public"),
        ({"roles": "all"}, "cephra.roles: should be a map"),
        ({"ceph": {"config": {"osd": {"x": "a\nb"}}}}, "one line of text"),
        ({"pools": {"--force": {"size": 1}}}, "letters, digits"),
        ({"benchmark": {"workloads": {"w": {**WORKLOAD, "mode": "randrw"}}}}, "`read_percent` goes with"),
        ({"benchmark": {"workloads": {"w": {**WORKLOAD, "pool": "other"}}}}, "no pool other"),
        ({"benchmark": {"workloads": {"w": {**WORKLOAD, "clients": [1, 1]}}}}, "lists a value twice"),
        ({"benchmark": {"workloads": {"w": {"tool": "rbd"}}}}, "cephra.benchmark.workloads.w.mode: is required"),
    ],
)
def test_bad_settings_are_named(site, message):
    assert message in "\n".join(problems(site))


def test_a_login_is_never_repeated_in_an_error():
    assert "hunter2" not in str(problems({"influxdb": {"url": "http://me:hunter2@db", "password": ["hunter2"]}}))


def test_the_example_site_is_valid():
    assert resolve(read_layer(catalog.PILLAR / "site-example.sls")).settings.benchmark.iterations == 1
