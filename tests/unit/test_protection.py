"""The one model of what replicas and erasure coding cost, and that its three users go by it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cephra.diagnosis import bottleneck, forecast, hardware
from cephra.diagnosis.protection import Cost, ErasureCode, Replicas, find_protection
from cephra.diagnosis.sizing.conversion import count_work
from cephra.model.hardware import DataSheet, Hardware
from cephra.model.point import Point
from cephra.model.pool import Erasure, Pool

KIB = 1024
MIB = 1024 * KIB
FOUR_TWO = Pool(erasure=Erasure(4, 2))


def test_a_write_reaches_every_replica_and_a_read_only_the_primary():
    assert Replicas(3).cost_read(4 * KIB) == Cost(1, drive_reads=1, drive_read_bytes=4 * KIB)
    assert Replicas(3).cost_write(MIB, is_overwrite=True) == Cost(3, 0, 3, 0, 3 * MIB, 2 * MIB)


def test_a_small_read_gathers_its_whole_stripe_before_ceph_20():
    assert find_protection(FOUR_TWO, 19).cost_read(4 * KIB) == Cost(5, 4, 0, 16 * KIB, 0, 12 * KIB)
    assert find_protection(FOUR_TWO, 20).cost_read(4 * KIB) == Cost(2, 1, 0, 4 * KIB, 0, 3 * KIB)


def test_only_an_overwrite_of_part_of_a_stripe_reads_first():
    code = ErasureCode(4, 2)
    assert code.cost_write(4 * KIB, is_overwrite=True) == Cost(11, 4, 6, 16 * KIB, 24 * KIB, 32 * KIB)
    assert code.cost_write(4 * KIB, is_overwrite=False) == Cost(7, 0, 6, 0, 24 * KIB, 20 * KIB)
    assert code.cost_write(4 * MIB, is_overwrite=True) == Cost(7, 0, 6, 0, 6 * MIB, 5 * MIB)


@pytest.mark.parametrize(("k", "m", "reads", "writes"), [(2, 2, 1, 3), (4, 2, 3, 3), (8, 2, 3, 3)])
def test_with_optimizations_a_small_write_touches_its_chunk_and_the_parity(k, m, reads, writes):
    cost = ErasureCode(k, m, is_optimized=True).cost_write(4 * KIB, is_overwrite=True)
    assert (cost.drive_reads, cost.drive_writes, cost.drive_write_bytes) == (reads, writes, writes * 4 * KIB)


@settings(max_examples=50)
@given(st.integers(2, 32), st.integers(1, 8), st.booleans(), st.integers(1, 64 * MIB))
def test_no_write_takes_less_of_the_drives_than_the_pools_overhead(k, m, is_optimized, size):
    cost = ErasureCode(k, m, is_optimized).cost_write(size, is_overwrite=True)
    assert cost.drive_write_bytes >= size * (k + m) / k * (1 - 1e-9)
    assert cost.drive_writes <= k + m and cost.drive_reads <= k


def test_sizing_the_forecast_and_the_drives_utilisation_count_the_same_small_write():
    sheet = DataSheet(read_iops=800_000, write_iops=300_000)
    described = Hardware(osd_hosts=6, drives_per_host=10, mon_hosts=3, client_hosts=6, data_sheet=sheet)
    resources = hardware.from_description(described, {"ec": FOUR_TWO})
    write = Point("w", "w", "rbd", "randwrite", None, 4 * KIB, 6, 32, "ec", 0, 60)
    ceilings = forecast.compute_ceilings(write, resources, cores=100)
    assert count_work(resources.get_protection("ec"))["write_iops"] == 11
    assert ceilings[bottleneck.OSD_CPU] == pytest.approx(100 * 5000 / 11, rel=0.02)
    assert ceilings[bottleneck.DRIVES] == pytest.approx(60 / (4 / 800_000 + 6 / 300_000))
