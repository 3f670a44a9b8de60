"""Counts and numbers that a user can give: each has a limit, and none may be NaN or infinite."""

import math
import typing

import pytest
from pydantic import TypeAdapter, ValidationError
from support import planned
from typer.testing import CliRunner

from cephra.cli import app
from cephra.errors import CephraError
from cephra.ra import declared
from cephra.ra.schema import Settings

READS = "benchmark.workloads.4k-random-read"


def refusal(*arguments):
    with pytest.raises(CephraError) as raised:
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    return str(raised.value)


def nested(key, value):
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


@pytest.mark.parametrize(
    ("key", "value", "limit"),
    [
        ("hardware.osd_hosts", 1_000_000, 10_000),
        ("own_hardware.client_hosts", 1_000_000, 10_000),
        ("hardware.drives_per_host", 1_000_000, 1_000),
        ("sizing.spare_nodes", 10**30, 10_000),
        ("benchmark.images.count", 1_000_000, 100_000),
        (f"{READS}.clients", 1_000_000, 100_000),
        (f"{READS}.queue_depth", 1_000_000, 65_536),
        (f"{READS}.queue_depth", range(1, 1002), 1_000),
        ("drives.paths", [f"/dev/d{n}" for n in range(10_001)], 10_000),
        ("roles.osd", [f"host{n}" for n in range(10_001)], 10_000),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_absurd_count_is_refused_with_its_key_and_limit(key, value, limit):
    with pytest.raises(CephraError) as raised:
        planned(ra="micron-9300", **nested(key, list(value) if isinstance(value, range) else value))
    assert f"{key}: " in str(raised.value)
    assert f" {limit:,}" in str(raised.value)


def test_products_of_counts_have_limits():
    with pytest.raises(CephraError, match="20,000,000 OSDs; the limit is 1,000,000"):
        planned(ra="micron-9300", hardware={"osd_hosts": 10_000, "drives_per_host": 1_000})
    sweep = {"clients": list(range(1, 51)), "queue_depth": list(range(1, 51))}
    with pytest.raises(CephraError, match=r"iterations: .* measurements; the limit is 100,000"):
        planned(ra="micron-9300", benchmark={"iterations": 100, "workloads": {"4k-random-read": sweep}})


def test_size_refuses_a_demand_that_takes_an_absurd_count_of_hosts():
    said = refusal("size", "--ra", "micron-9300", "--read-iops", "1e15")
    assert said.startswith("--read-iops: that takes ")
    assert said.endswith("hosts; the limit is 10,000")


def numbers(annotation, place):
    """Each place in the schema that holds a number, with its type."""
    bare = typing.get_args(annotation)[0] if typing.get_origin(annotation) is typing.Annotated else annotation
    if bare in (int, float):
        yield place, annotation
    elif section := declared.find_section(bare):
        for name, field in section.model_fields.items():
            yield from numbers(field.rebuild_annotation(), f"{place}.{name}")
    else:
        for part in typing.get_args(bare):
            yield from numbers(part, place)


def test_every_number_in_the_schema_has_an_upper_limit():
    def accepts(annotation, value):
        try:
            TypeAdapter(annotation).validate_python(value)
        except ValidationError:
            return False
        return True

    found = list(numbers(Settings, "cephra"))
    assert len(found) > 100
    assert [place for place, kind in found if any(accepts(kind, each) for each in (10**30, "inf", "nan"))] == []


@pytest.mark.parametrize("value", [math.nan, -math.inf])
@pytest.mark.parametrize("key", ["ceph.config.osd.osd_memory_target", "experiments.x.common.benchmark.runtime"])
def test_a_setting_that_is_passed_on_must_be_finite_too(key, value):
    with pytest.raises(CephraError, match=f"{key}: should be a finite number"):
        planned(ra="micron-9300", **nested(key, value))
