import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GIB, drive, planned, surveyed

from cephra.errors import CephraError
from cephra.plan import paths, points, sizing


def deviations(plan):
    return {deviation.key: deviation for deviation in plan.deviations}


def test_micron_is_the_papers_cluster_and_plan():
    plan = planned(ra="micron-9300")
    assert (plan.osds, len(plan.points), plan.pools["cephra"].pg_num) == (80, 33, 8192)
    assert 3 * sum(point.seconds for point in plan.points) == 18.5 * 3600
    assert len(plan.published) == 33


def test_microns_figures_fit_the_io_in_flight():
    """Catches a mistyped figure, or swapped columns."""
    for row in planned(ra="micron-9300").published:
        mixed = 0.7 * row.get("read_lat_mean_s", 0) + 0.3 * row.get("write_lat_mean_s", 0)
        if latency := row.get("lat_mean_s", mixed):
            iops = row.get("iops") or row["bytes_per_s"] / row["block_size"]
            assert iops * latency == pytest.approx(row["clients"] * row["queue_depth"], rel=0.02), row


def test_unsafe_options_stay_off_and_show_as_deviations():
    plan = planned(ra="micron-9300")
    for who, name in (("global", "ms_crc_data"), ("global", "auth_supported"), ("osd", "bluestore_csum_type")):
        assert name not in plan.config[who]
        assert deviations(plan)[f"ceph.config.{who}.{name}"].actual == "not set"
    assert plan.config["osd"]["osd_memory_target_autotune"] == "false"


def test_opting_in_applies_a_risky_option_but_never_a_lock_out():
    config = planned(ra="micron-9300", allow_risky=["bluestore_csum_type", "ms_crc_data"]).config
    assert config["osd"]["bluestore_csum_type"] == "none"
    assert "ms_crc_data" not in config["global"]


def test_an_ra_shrinks_to_the_site_and_says_so():
    plan = planned(surveyed(memory=16 * GIB), ra="micron-9300")
    assert (plan.osds, plan.pools["cephra"].pg_num) == (6, 512)
    assert plan.config["osd"]["osd_memory_target"] == str(6 * GIB)
    assert {"hardware.osd_hosts", "hardware.drive", "hardware.link", "benchmark.images.size"} <= deviations(plan).keys()


def test_an_override_is_a_deviation():
    shortened = deviations(planned(ra="micron-9300", benchmark={"runtime": "30s"}))["benchmark.runtime"]
    assert (shortened.paper, shortened.actual) == ("10m", "30s")


def test_tuning_that_a_node_cannot_set_is_a_deviation():
    survey = surveyed(tuning={"sysctl.vm.swappiness": {"value": "60", "writable": False}})
    assert deviations(planned(survey, ra="micron-9300"))["os.sysctl.vm.swappiness"].reason == "read-only on h1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"benchmark": {"images": {"size": "1TiB"}}}, "images.size: 1 TiB does not fit"),
        ({"benchmark": {"images": {"count": 2}}}, "3 clients need an image each"),
        ({"pools": {"cephra": {"size": 4}}}, "4 copies need 4 OSD hosts"),
        (
            {
                "benchmark": {
                    "workloads": {"4k-random-read": {key: list(range(1, 200)) for key in ("clients", "queue_depth")}}
                }
            },
            "the limit is 10,000",
        ),
    ],
)
def test_what_the_site_set_is_refused_if_it_cannot_be(settings, message):
    with pytest.raises(CephraError, match=message):
        planned(surveyed(), ra="lab", **settings)


def test_without_a_master_lists_are_counted():
    assert planned(ra="lab", roles={"osd": ["a", "b"]}, drives={"paths": ["/dev/a", "/dev/b", "/dev/c"]}).osds == 6


@given(st.integers(2, 6), st.integers(1, 4), st.integers(10, 1000))
def test_data_never_overfills_the_cluster(hosts, drives, smallest):
    survey = surveyed(hosts, drives)
    survey.inventory["h1"]["drives"][0] = drive(size=smallest * GIB)
    plan = planned(survey, ra="micron-9300")
    stored = (plan.data.images * plan.data.image_size + plan.data.objects_size) * plan.pools["cephra"].size
    assert 0 < stored <= smallest * GIB * hosts * drives * sizing.FILL_LIMIT


@given(st.integers(1, 200), st.integers(1, 12))
def test_clients_spread_evenly_and_stay_on_their_host(clients, count):
    hosts = [f"h{n}" for n in range(count)]
    spread, more = points.spread(clients, hosts), points.spread(clients + 1, hosts)
    assert sorted(n for own in spread.values() for n in own) == list(range(clients))
    assert max(map(len, spread.values())) - min(map(len, spread.values())) <= 1
    assert all(set(own) <= set(more[host]) for host, own in spread.items())


@given(st.integers(1, 9), st.integers(0, 5), st.booleans())
def test_every_path_is_measured_once_and_alone_on_its_hosts(osd_count, client_count, cluster_network):
    osds, clients = [f"o{n}" for n in range(osd_count)], [f"c{n}" for n in range(client_count)]
    rounds = paths.rounds(osds, osds, clients, cluster_network)
    measured = [path for together in rounds for path in together]
    expected = osd_count * (osd_count - 1) * (1 + cluster_network) + client_count * osd_count
    assert len(measured) == len(set(measured)) == expected
    for together in rounds:
        assert len({host for path in together for host in (path.source, path.target)}) == 2 * len(together)
