import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import GIB, drive, planned, surveyed

from cephra.errors import CephraError
from cephra.model.point import spread_clients
from cephra.plan import paths, points, published
from cephra.plan.cluster import sizing
from cephra.ra import catalog
from cephra.workspace import TREE


def deviations(plan):
    return {deviation.key: deviation for deviation in plan.deviations}


def test_micron_is_the_papers_cluster_and_plan():
    plan = planned(ra="micron-9300")
    assert (plan.osds, len(plan.points), plan.pools["cephra"].pg_num) == (80, 33, 8192)
    assert 3 * sum(point.seconds for point in plan.points) == 18.5 * 3600
    assert sum(row.workload.startswith("4") for row in plan.published) == 33


@pytest.mark.parametrize(
    ("ra", "osds", "read_iops"),
    [
        ("micron-9300", 80, 2_099_444),
        ("supermicro-ultra", 80, 2_099_444),
        ("supermicro-ultra-3x", 80, None),
        ("micron-9200", 48, 1_300_000),
        ("samsung-pm953-iops", 48, 579_000),
        ("samsung-pm953-throughput", 72, 693_000),
        ("ceph-1tibps", 630, 25_500_000),
    ],
)
def test_each_ra_has_its_papers_osds_and_headline_at_a_point_that_it_runs(ra, osds, read_iops):
    plan = planned(ra=ra)
    rows = [row for row in plan.published if row.tool]
    assert plan.osds == osds
    assert max((row.iops or 0 for row in rows), default=None) == read_iops
    for row in rows:
        assert any(published.find_row(point, [row]) for point in plan.points), row
    assert not [each for each in plan.deviations if each.key.startswith(("hardware", "layout", "pools"))]


@pytest.mark.parametrize("ra", ["micron-9300", "supermicro-ultra", "micron-9200"])
def test_published_figures_fit_the_io_in_flight(ra):
    """Catches a mistyped figure, or swapped columns."""
    for row in (row for row in planned(ra=ra).published if row.tool):
        mixed = 0.7 * (row.read_lat_mean_s or 0) + 0.3 * (row.write_lat_mean_s or 0)
        if latency := row.lat_mean_s or mixed:
            iops = row.iops or row.bytes_per_s / row.block_size
            rounded = 0.1 if row.note else 0.02
            assert iops * latency == pytest.approx(row.clients * row.queue_depth, rel=rounded), row


@pytest.mark.parametrize("ra", catalog.list_shipped())
def test_every_applied_option_exists_in_ceph_20(ra):
    reference = TREE.parent / "shared/corpus/reference/ceph-20.2.4-option-defaults.txt"
    if not reference.exists():
        pytest.skip("the list of Ceph's options is not beside the checkout")
    known = {line.partition(" =")[0] for line in reference.read_text().splitlines()}
    assert {name for options in planned(ra=ra).config.values() for name in options} <= known


@pytest.mark.parametrize("ra", catalog.list_shipped())
@given(hosts=st.integers(3, 9), drives=st.integers(1, 3), size=st.integers(12, 4000), memory=st.integers(8, 512))
@settings(max_examples=5)
def test_any_ra_fits_any_site(ra, hosts, drives, size, memory):
    survey = surveyed(hosts, drives, memory=memory * GIB)
    survey.inventory["h1"]["drives"][0] = drive(size=size * GIB)
    plan = planned(survey, ra=ra)
    assert plan.data.raw_size <= plan.shape.capacity * sizing.FILL_LIMIT
    assert size / plan.layout.osds_per_drive >= 5
    assert all(pool.width <= hosts for pool in plan.pools.values())
    limit = int(plan.config.get("global", {}).get("mon_max_pg_per_osd", 250))
    assert sum(pool.pg_num * pool.width for pool in plan.pools.values()) / plan.osds < limit


def test_samsungs_old_settings_are_sorted():
    plan = planned(ra="samsung-pm953-iops")
    reasons = {key.rpartition(".")[2]: each.reason for key, each in deviations(plan).items()}
    assert plan.config["global"]["mon_max_pg_per_osd"] == "32768"
    assert plan.config["osd"]["osd_mclock_override_recovery_settings"] == "true"
    for name, word in {
        "mon_pg_warn_max_per_osd": "renamed",
        "filestore_op_threads": "FileStore",
        "osd_crush_update_on_start": "CRUSH",
        "osd_pool_default_size": "allow_risky",
        "tcp_rmem": "allow_risky",
        "firewall": "allow_risky",
        "tcp_tw_recycle": "no such",
    }.items():
        assert word in reasons[name]


def test_erasure_coding_narrows_to_the_hosts():
    assert deviations(planned(surveyed(5), ra="ceph-1tibps"))["pools.cephra-ec.erasure"].actual == "3+2"


def test_limits_shorten_a_plan_to_its_heaviest_points():
    plan = planned(ra="micron-9300", benchmark={"limits": {"clients": 3, "queue_depth": 8, "points": 1}})
    assert [(point.clients, point.queue_depth) for point in plan.points] == [(3, 8)] * 6
    assert plan.data.images == 3


def test_the_host_that_differs_is_flagged():
    narrow = drive(pcie="8.0 GT/s x2")
    survey = surveyed(iommu=False)
    survey.inventory["h1"]["drives"] = [narrow]
    advice = "\n".join(planned(survey, ra="micron-9300").advice)
    assert "h1 differs from its siblings in iommu" in advice
    assert "PCIe link of 8.0 GT/s x2, and can do 8.0 GT/s x4" in advice
    assert "h2" not in advice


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
    assert deviations(planned(survey, ra="micron-9300"))["os.sysctl.vm.swappiness"].reason == "cannot be set on h1"


@pytest.mark.parametrize(
    ("changes", "message"),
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
def test_what_the_site_set_is_refused_if_it_cannot_be(changes, message):
    with pytest.raises(CephraError, match=message):
        planned(surveyed(), ra="lab", **changes)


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
    fewer, more = spread_clients(clients, hosts), spread_clients(clients + 1, hosts)
    assert sorted(n for own in fewer.values() for n in own) == list(range(clients))
    assert max(map(len, fewer.values())) - min(map(len, fewer.values())) <= 1
    assert all(set(own) <= set(more[host]) for host, own in fewer.items())


@given(st.integers(1, 9), st.integers(0, 5), st.booleans())
def test_every_path_is_measured_once_and_alone_on_its_hosts(osd_count, client_count, cluster_network):
    osds, clients = [f"o{n}" for n in range(osd_count)], [f"c{n}" for n in range(client_count)]
    rounds = paths.schedule_rounds(osds, osds, clients, cluster_network)
    measured = [path for together in rounds for path in together]
    expected = osd_count * (osd_count - 1) * (1 + cluster_network) + 2 * client_count * osd_count
    assert len(rounds) <= 2 * (osd_count + client_count) + 2 * osd_count * cluster_network
    assert len(measured) == len(set(measured)) == expected
    for together in rounds:
        assert len({host for path in together for host in (path.source, path.target)}) == 2 * len(together)


def test_each_address_of_a_host_is_tested():
    rounds = paths.schedule_rounds(["a", "b"], ["a", "b"], [], False, {("a", "public"): 2})
    assert [(path.source, path.port) for (path,) in rounds] == [("a", 0), ("b", 0), ("a", 1), ("b", 1)]


def test_a_list_in_a_drive_test_is_a_sweep():
    test = {"mode": "read", "block_size": "4k", "jobs": [1, 2], "queue_depth": [8]}
    tests = points.expand_drive_tests(planned(baseline={"drives": {"tests": {"t": test}}}).settings)
    assert [(name, each.jobs, each.block_size) for name, each in tests.items() if each.workload == "t"] == [
        ("t jobs=1 qd=8", 1, 4096),
        ("t jobs=2 qd=8", 2, 4096),
    ]
    with pytest.raises(CephraError, match=r"tests\.t\.jobs: should be greater"):
        planned(baseline={"drives": {"tests": {"t": {**test, "jobs": [0]}}}})


def test_a_data_set_that_the_osds_could_cache_is_warned_of():
    assert not any("caches" in line for line in planned(ra="micron-9300").advice)
    small = planned(ra="micron-9300", benchmark={"images": {"size": "10GB"}})
    assert sum("Caches may flatter 4k-random-read" in line for line in small.advice) == 1
