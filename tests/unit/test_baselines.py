import pytest
from support import resolved

from cephra.diagnosis import baseline_findings
from cephra.run.baselines import steady


def result(number, iops, **changes):
    test = {"workload": "t", "mode": "randread", "block_size": 4096, "jobs": 8, "queue_depth": 10, "alone": True}
    figures = {"read": {"iops": iops, "bytes_per_s": iops * 4096}, "write": None}
    return {"kind": "drive", "name": f"d{number}", "model": "Micron_9300_MTFDHAL12T8TDR", **test, **figures, **changes}


def flagged(rates, settings=None, **changes):
    results = [result(number, iops, **changes) for number, iops in enumerate(rates)]
    return [
        (f["name"], f["against"]) for f in baseline_findings.of_drives(results, resolved(settings, ra="micron-9300"))
    ]


def test_the_papers_own_drives_are_not_slow():
    assert flagged([595_000, 593_000, 590_000]) == []


def test_a_drive_is_slow_beside_its_siblings_or_its_data_sheet():
    assert flagged([800_000, 600_000, 790_000]) == [("d1", "siblings")]
    assert flagged([400_000, 400_000]) == [("d0", "data_sheet"), ("d1", "data_sheet")]


@pytest.mark.parametrize("changes", [{"model": "Another"}, {"jobs": 1}, {"block_size": 8192}, {"mode": "read"}])
def test_a_data_sheet_rates_only_its_model_and_its_tests(changes):
    assert flagged([1000], **changes) == []


def test_a_site_can_give_its_own_drives_sheet():
    assert flagged([1000], {"hardware": {"data_sheet": {"read_iops": 2000}}}, model="Another") == [("d0", "data_sheet")]


def test_a_path_is_slow_beside_its_link():
    paths = [{"kind": "network", "name": n, "link_bits_per_s": 10**11, "share_of_link": n} for n in (0.96, 0.5, None)]
    assert [finding["text"] for finding in baseline_findings.of_paths(paths)] == [
        "0.5 reaches 50% of its link's 100 Gb/s"
    ]


@pytest.mark.parametrize(
    ("rates", "outcome"),
    [
        ([100] * 4, False),
        ([600, 300, 101, 99, 104, 97, 100], True),
        ([115, 111, 107, 103, 99], False),
        ([100, 125, 100, 100, 105], False),
    ],
)
def test_steady_state(rates, outcome):
    assert steady.is_steady(rates) is outcome
