import functools
import json
import math

import made_up
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, resolved
from typer.testing import CliRunner

from cephra.cli.size import size
from cephra.diagnosis.curves import Curve, CurvePoint, Figure
from cephra.diagnosis.sizing import basis, count, speeds
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.plan.build import build
from cephra.ra import amounts, catalog
from cephra.ra.sections.planning import Sizing

app = typer.Typer()
app.command()(size)


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def sized(*arguments):
    return json.loads(printed(*arguments, "--json"))


@functools.cache
def paper(name):
    return basis.from_paper(build(resolved(ra=name)))


@pytest.mark.parametrize(
    ("parse", "text", "amount"),
    [
        *(
            (amounts.parse_iops, text, 2e6)
            for text in ("2M", "2m", "2000k", "2,000,000", " 2 M IOPS", "2e6", "2_000_000")
        ),
        *((amounts.parse_bandwidth, text, 5e9) for text in ("5GB/s", "5 GBps", "5GB", "40Gb/s", "40Gbps", "40gbit/s")),
        (amounts.parse_bandwidth, "1GiB/s", 2**30),
        (amounts.parse_capacity, "1,500 TB", 1.5e15),
    ],
)
def test_amounts(parse, text, amount):
    assert parse(text) == amount


@pytest.mark.parametrize("parse", [amounts.parse_iops, amounts.parse_bandwidth, amounts.parse_capacity])
@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "1,5M", "1,50", "0,500", "40gb/s", "1e99", "9" * 99])
def test_what_is_no_amount(parse, text):
    with pytest.raises(ValueError, match=r"like|more than 0"):
        parse(text)


def test_micron_counts_at_the_recommended_load_not_the_peak():
    found = sized("--ra", "micron-9300", "--read-iops", "10M")
    assert (found["nodes"], found["drives"], found["decided_by"]) == (22, 220, "read_iops")  # 20 at the peak
    assert found["basis"]["per_node"]["read_iops"] == 1_898_738 / 4
    assert found["basis"]["per_node"]["write_iops"] == 458_809 / 4
    assert found["extrapolated"] is True
    assert "extrapolates from 4 nodes to 22" in printed("--ra", "micron-9300", "--read-iops", "10M")


def test_what_was_measured_takes_the_measured_nodes():
    assert sized("--ra", "micron-9300", "--read-iops", 1_898_738)["nodes"] == 4
    assert sized("--ra", "micron-9300", "--read-iops", 1_898_739)["nodes"] == 5


def test_speeds_share_the_nodes():
    both = ("--ra", "micron-9300", "--read-iops", "5M", "--write-iops", "500k")
    found = sized(*both)
    assert [own["nodes"] for own in found["demands"].values()] == [11, 5]
    assert (found["nodes"], found["speed"]["rule"]) == (15, "sum")
    assert sized(*both, "--apart")["nodes"] == 11
    assert sized(*both, "--set", "sizing.spare_nodes=2")["nodes"] == 17


def test_the_sum_beside_microns_own_mix():
    mix = {"read_iops": 0.7 * 831_611, "write_iops": 0.3 * 831_611}
    found = count.count_nodes(paper("micron-9300"), Sizing(), mix)
    assert (round(found["speed"]["node_shares"], 1), found["nodes"]) == (3.4, 4)


def test_capacity_and_minimum():
    # A node holds 10 x 12.8 TB, less 4% for DBs, in two copies: 61.44 TB.
    assert sized("--ra", "micron-9300", "--capacity", "1PB")["nodes"] == 24
    assert sized("--ra", "micron-9300", "--capacity", "165TB")["nodes"] == 5  # fits 4 at 70%, but could not heal
    assert sized("--ra", "micron-9300", "--read-iops", "1k")["decided_by"] == "minimum"
    assert sized("--ra", "supermicro-ultra-3x", "--capacity", "1TB")["nodes"] == 4
    coded = sized("--ra", "ceph-1tibps", "--pool", "cephra-ec", "--read-iops", "1k")
    assert (coded["nodes"], coded["basis"]["loads"]["read_iops"]["rate"]) == (9, 3_400_000)


def test_streams_as_in_the_9200_brief():
    """It has "just over 20 GB/s", and over 6,600 streams of 25 Mb/s."""
    streams = sized("--ra", "micron-9200")["streams"]
    assert streams == {"SD": 53_333, "HD": 32_000, "UHD": 6_400}
    assert 6_600 / streams["UHD"] < 1.04


WITH_FEWER = ("lab", "lab-all", "supermicro-ultra-3x", "ceph-reef-krbd", "ceph-reef-s3", "ceph-squid-s3")


@pytest.mark.parametrize("name", ["ceph-reef-s3", "ceph-squid-s3"])
def test_a_paper_on_s3_sizes_for_bandwidth(name):
    assert paper(name).speeds.keys() == {"read_bandwidth", "write_bandwidth"}


@pytest.mark.parametrize("name", [name for name in catalog.list_shipped() if name not in WITH_FEWER])
def test_every_paper_has_every_figure(name):
    assert paper(name).speeds.keys() == speeds.SPEEDS.keys()
    assert not paper(name).warnings


@pytest.mark.parametrize(
    ("measured", "errs", "advice"),
    [
        (
            {1: 2652, 16: 6398},
            "reached 6,398 IOPS with 3 clients at depth 16, so the answer errs towards too many",
            "4.",
        ),
        ({1: 2652}, "errs towards too many nodes", "at depth 2 and 4 too."),
        ({1: 1000, 2: 2100, 4: 4400}, "errs towards too many nodes", "at depth 8 and 16 too."),
        ({32: 6400, 64: 6398}, "this is the peak, and the answer errs towards too few", "of 96 I/Os in flight."),
        ({32: 6400}, "towards too few nodes, and otherwise towards too many", "at depth 8 and 128 too."),
    ],
)
def test_without_a_knee_it_says_which_way_the_answer_errs_and_what_to_measure(measured, errs, advice):
    points = [
        CurvePoint(Point("p", "reads", "rbd", "randread", None, 4096, 3, depth, "cephra", 0, 60), Figure(iops), 1, {})
        for depth, iops in measured.items()
    ]
    (caveat,) = speeds.choose_speeds({"reads": [Curve("", points)]}, {})["read_iops"].caveats
    assert errs in caveat and caveat.endswith(advice)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--read-iops 1M", "either --ra"),
        ("--ra lab --run latest", "either --ra"),
        ("--ra lab", "nothing to size from"),
        ("--ra lab --capacity 1PB", "no hardware.drive_size"),
        ("--ra supermicro-ultra-3x --write-iops 1M", "--write-iops: supermicro-ultra-3x publishes no figure"),
        ("--ra micron-9300 --capacity much", "--capacity: 'much' is not a size"),
        ("--ra micron-9300 --pool other", "no pool 'other'"),
        ("--ra micron-9300 --set pools.cephra.size=3", "only keys under `sizing`"),
        ("--ra micron-9300 --set sizing.loads.4k-random-read.queue_depth=3", "fits 0"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(CephraError, match=cause):
        printed(*arguments.split())


def test_inherited_results_do_not_stand_for_another_cluster(tmp_path):
    (own := tmp_path / "ours.sls").write_text("cephra: {extends: micron-9300, hardware: {osd_hosts: 2}}")
    with pytest.raises(CephraError, match="changes the hardware of micron-9300"):
        printed("--ra", own, "--read-iops", "1M")
    assert sized("--ra", own, "--capacity", "1PB")["nodes"] == 24


def test_a_site_gives_only_its_rules(tmp_path):
    (site := tmp_path / "site.sls").write_text("cephra: {roles: {osd: [a, b]}, sizing: {spare_nodes: 1}}")
    assert sized("--ra", "micron-9300", "--site", site, "--read-iops", "10M")["nodes"] == 23


def amend(run, which, **values):
    for path in (run.folder / "results").iterdir():
        if (result := json.loads(path.read_text()))["workload"] == which:
            path.write_text(json.dumps(result | values))


def test_a_run_counts_at_its_knee(tmp_path):
    run = made_up.run(tmp_path, speed=lambda point: 1, baselines=False, benchmark={"iterations": 1})
    found = sized("--run", run.folder, "--read-iops", "10M", "--capacity", "1PB")
    load = found["basis"]["loads"]["read_iops"]
    assert (load["chosen"], load["queue_depth"], found["demands"]["capacity"]["nodes"]) == ("knee", 8, 24)
    assert load["rate"] == pytest.approx(1_499_703, rel=0.03)

    amend(run, "4k-random-read", valid=False)
    with pytest.raises(CephraError, match=r"every point of small random reads .* is invalid"):
        printed("--run", run.folder, "--read-iops", "1M")
    head = run.folder / "run.json"
    head.write_text(json.dumps(json.loads(head.read_text()) | {"lab": True, "status": "failed"}))
    text = printed("--run", head.parent, "--write-iops", "1M")
    assert all(words in text for words in ("from the lab", "is failed", "5 invalid measurements"))
    amend(run, "4k-random-write", variant="a")
    with pytest.raises(CephraError, match="experiment"):
        printed("--run", run.folder)


@pytest.mark.parametrize(("size", "warned"), [("75GB", False), ("1GB", True)])
def test_a_run_whose_data_fits_in_the_caches_gets_a_warning(tmp_path, size, warned):
    benchmark = {"iterations": 1, "limits": {"points": 1}, "images": {"size": size}}
    run = made_up.run(tmp_path, baselines=False, benchmark=benchmark)
    assert ("small beside the caches" in printed("--run", run.folder)) is warned


def test_a_run_of_format_1():
    assert "too short" in printed("--run", FIXTURES / "run-format-1", "--write-bandwidth", "1GB/s")
    with pytest.raises(CephraError, match="no workload of small random reads"):
        printed("--run", FIXTURES / "run-format-1", "--read-iops", "1M")


def test_the_answer_names_every_rule_that_it_went_by():
    assert sized("--ra", "micron-9300")["rules"].keys() == Sizing.model_fields.keys() - {"loads"}


def test_rules_are_no_part_of_a_run():
    plain, ruled = (build(resolved(ra="lab", **more)) for more in ({}, {"sizing": {"spare_nodes": 1}}))
    assert plain.as_json() == ruled.as_json()
    assert plain.settings.model_dump() == ruled.settings.model_dump()


DEMANDS = st.dictionaries(st.sampled_from([*speeds.SPEEDS, "capacity"]), st.floats(1, 1e17), min_size=1)
RULES = st.builds(Sizing, fill_percent=st.floats(1, 99), heal_nodes=st.integers(0, 3), spare_nodes=st.integers(0, 3))


@given(DEMANDS, DEMANDS, RULES, st.booleans())
def test_more_demand_never_takes_fewer_nodes(demands, more, rules, apart):
    larger = {key: demands.get(key, 0) + more.get(key, 0) for key in {*demands, *more}}
    before, after = (count.count_nodes(paper("micron-9300"), rules, each, apart)["nodes"] for each in (demands, larger))
    assert 3 <= before <= after


@given(DEMANDS, RULES)
def test_the_nodes_serve_each_demand(demands, rules):
    found = count.count_nodes(paper("micron-9300"), rules, demands)
    assert all(found["serves"][key] >= amount * (1 - 1e-9) for key, amount in demands.items())
    assert found["nodes"] >= count.count_nodes(paper("micron-9300"), rules, demands, apart=True)["nodes"]


@given(st.sampled_from([*speeds.SPEEDS, "capacity"]), st.integers(10, 10_000), RULES)
def test_no_node_is_too_many(key, times, rules):
    amount = count.count_nodes(paper("micron-9300"), Sizing(), {})["serves"][key] * times
    found = count.count_nodes(paper("micron-9300"), rules, {key: amount})
    fewer = count.count_nodes(
        paper("micron-9300"), rules.model_copy(update={"min_nodes": found["nodes"] - 1}), {key: 1}
    )
    assert fewer["serves"][key] < amount


def test_converting_three_replicas_gives_what_the_1_tib_post_measured_with_erasure_coding():
    converted = sized("--ra", "ceph-1tibps", "--protection", "EC 6+2")
    measured = sized("--ra", "ceph-1tibps", "--pool", "cephra-ec")
    assert converted["serves"] == pytest.approx(measured["serves"], rel=0.08)
    assert converted["conversion"]["factors"]["capacity"] == 2.25


def test_a_failure_to_survive_takes_spare_hosts_and_enough_protection():
    demand = ["--ra", "micron-9300", "--write-iops", "2M"]
    found = sized(*demand, "--protection", "3x", "--survive", "2 Hosts")
    shares = sized(*demand)["speed"]["node_shares"] * 3 / 2
    assert found["nodes"] == math.ceil(shares) + 2
    assert "min_size is 2" in found["warnings"][-1]
    for options, complaint in (
        (["--survive", "2"], "with 2 replicas, the loss of 2 hosts loses data"),
        (["--survive", "rack"], "a number of hosts"),
        (["--protection", "1+1"], "2 to 32 chunks"),
        (["--protection", "raid"], "like 4"),
    ):
        with pytest.raises(CephraError, match=complaint):
            sized(*demand, *options)
