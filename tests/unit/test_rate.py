"""Each client's rate in its own unit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded import Recorded

from cephra.diagnosis.analysis import Analysis
from cephra.model.point import Point
from cephra.report import views
from cephra.report.curve_chart import chart_curves
from cephra.stats import rate

KIB = 2**10


def point(tool, mode, block_size, **options):
    return Point("p", "w", tool, mode, None, block_size, 1, 1, "pool", 0, 10, options=options)


@pytest.mark.parametrize(
    ("measured", "text"),
    [
        (point("rbd", "randread", 4 * KIB), "2,000 IOPS"),
        (point("rbd", "read", 4096 * KIB), "8,000 MiB/s"),
        (point("rbd", "randtrim", 1024 * KIB), "2,000 IOPS"),
        (point("s3", "put", 4 * KIB), "2,000 objects/s"),
        (point("s3", "get", 256 * KIB), "500 MiB/s"),
        (point("s3", "get", 1024 * KIB, range=4 * KIB), "2,000 requests/s"),
        (point("s3", "get", 1024 * KIB, range=128 * KIB), "250 MiB/s"),
        (point("s3", "delete", 1024 * KIB), "2,000 objects/s"),
        (point("s3", "list", 4 * KIB), "2,000 requests/s"),
        (point("s3", "mix", 1024 * KIB), "2,000 requests/s"),
        (point("s3", "mix", 65536 * KIB, part_size=8192 * KIB), "2,000 operations/s"),
        (point("cephfs", "create", 0), "2,000 files created/s"),
        (point("nfs", "delete", 0), "2,000 files deleted/s"),
        (point("not installed", "get", 4 * KIB), "2,000 IOPS"),
    ],
)
def test_a_rate_has_its_clients_unit(measured, text):
    assert rate.format_rate(measured, 2000) == text


def test_a_measured_throughput_counts_for_large_blocks_only():
    assert rate.format_rate(point("rbd", "read", 1024 * KIB), 8.1, 9.5 * 2**20) == "9.5 MiB/s"
    assert rate.format_rate(point("rbd", "read", 4 * KIB), 8.1, 9.5 * 2**20) == "8.1 IOPS"


def test_a_mean_over_points_has_a_unit_that_holds_for_all():
    small, large, larger = (point("rbd", "read", size * KIB) for size in (4, 1024, 4096))
    assert rate.find_shared_unit([large, large]).name == "MiB/s"
    assert rate.find_shared_unit([large, larger]) == rate.find_shared_unit([small, large]) == rate.RateUnit("IOPS")
    assert rate.find_shared_unit([small, point("s3", "put", KIB)]).name == "operations/s"


@given(st.floats(1e-3, 1e9))
def test_an_amount_is_never_rounded_far(amount):
    assert float(rate.format_count(amount).replace(",", "")) == pytest.approx(amount, rel=0.051)


def test_tables_and_charts_have_the_same_units(tmp_path):
    run = Recorded("healthy", tmp_path)
    for result in run.results:
        if result["kind"] == "ceph" and result["workload"] == "4k-random-write":
            result.update(tool="s3", mode="put")
    analysis = Analysis(run.write())
    units = {workload.name: chart_curves(workload, "").panels[0].title for workload in analysis.workloads}
    assert [units[name] for name in ("4k-random-read", "1m-object-write", "4k-random-write")] == [
        "IOPS",
        "MiB/s",
        "objects/s",
    ]
    document = views.as_markdown(analysis)
    for name, unit in units.items():
        assert f"| n | {unit} |" in document.partition(f"### {name}\n")[2].partition("###")[0]
    row = next(line for line in views.as_text(analysis) if line.startswith("  4k-random-write") and "KiB" in line)
    assert " objects/s " in row
