"""A workload's key `failure`, and the failure that a planned point carries."""

from __future__ import annotations

from dataclasses import replace

import msgspec

from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.setting import Nested, Setting

SETTING = Setting(
    "failure",
    Nested(Failure),
    "Makes each point a failure test. `runtime` is then the time before the failure. Not for `rados`.",
)


def with_failure(point: Point, failure: Failure) -> Point:
    """Return the point as a failure test. Such a test never ends early."""
    name = f"{point.name} stop={failure}"
    return replace(point, name=name, until_steady=None, study={SETTING.name: failure.as_json()})


def read_failure(point: Point) -> Failure:
    """Return the failure that `with_failure` gave a point."""
    return msgspec.convert(point.study[SETTING.name], Failure)
