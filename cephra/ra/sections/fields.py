"""The kinds of value that settings are made of."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag

from cephra import units
from cephra.model import limits

T = TypeVar("T")
LONGEST_TIME_S = 30 * 86400
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
"""The characters that one line of text must not hold. A tab is allowed."""


class Section(BaseModel):
    """A map of the settings with fixed keys. The docstring of each field is its description in the reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def matching(pattern: str, rule: str) -> AfterValidator:
    """Refuse text that does not match `pattern` from start to end. The error gives the value and then `rule`."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} {rule}")
        return value

    return AfterValidator(check)


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _require_distinct(values: list[T]) -> list[T]:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _strip_percent_sign(value: object) -> object:
    return _refuse_boolean(value.strip().removesuffix("%").strip() if isinstance(value, str) else value)


def _require_whole_seconds(seconds: float) -> float:
    if seconds != int(seconds):
        raise ValueError("should be whole seconds, which is all that the load tools take")
    return seconds


def _make_one_line(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float | str) or CONTROL.search(str(value)):
        raise ValueError("should be a number or one line of text")
    return str(value).strip()


def lower(value: T) -> T | str:
    """Strip text and turn it into lower case. Any other value is left for its own check to refuse."""
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(lower)
Size = Annotated[int, BeforeValidator(units.parse_size), Field(gt=0)]
Bytes = Annotated[int, BeforeValidator(units.parse_size), Field(ge=0)]
Time = Annotated[float, BeforeValidator(units.parse_time), Field(ge=0, le=LONGEST_TIME_S)]
Ramp = Annotated[Time, AfterValidator(_require_whole_seconds)]
Runtime = Annotated[Ramp, Field(ge=1)]
Rate = Annotated[int, BeforeValidator(units.parse_rate), Field(gt=0)]
Integer = Annotated[int, BeforeValidator(_refuse_boolean)]
Whole = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=0, le=limits.MOST_COUNT)]
Count = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=limits.MOST_COUNT)]
HostCount = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=limits.MOST_HOSTS)]
SpareHosts = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=0, le=limits.MOST_HOSTS)]
ClientCount = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=limits.MOST_CLIENTS)]
QueueDepth = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=limits.MOST_QUEUE_DEPTH)]
JobCount = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=limits.MOST_JOBS)]
FileCount = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=1, le=10**10)]
Amount = Annotated[float, BeforeValidator(_refuse_boolean), Field(ge=0.001, le=10**15)]
"""A positive figure, such as IOPS or watts. Its bounds keep every quotient of two of them finite."""
Percent = Annotated[float, BeforeValidator(_strip_percent_sign), Field(gt=0, lt=100)]
Share = Annotated[float, BeforeValidator(_strip_percent_sign), Field(gt=0, le=10**9)]
"""A percentage that may pass 100."""
Text = Annotated[str, AfterValidator(_make_one_line), Field(min_length=1)]
Target = Text | Annotated[list[Text], Field(min_length=1)]
"""A compound Salt target, or a list of minion ids."""
Value = Annotated[str, BeforeValidator(_make_one_line), Field(json_schema_extra={"format": "scalar"})]
Name = Annotated[
    str,
    matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "should be up to 64 letters, digits, _ . or -"),
]
OptionName = Annotated[str, matching(r"[A-Za-z0-9][\w./:@-]*", "is not the name of a setting")]
KernelArgument = Annotated[str, matching(r"\w[\w.-]*(=[\w.,:/-]+)?", "should be like amd_iommu=off")]
WholePercent = Annotated[int, BeforeValidator(_strip_percent_sign), Field(ge=1, le=100)]
Sweep = Annotated[
    list[T],
    BeforeValidator(_wrap_in_list),
    Field(min_length=1, max_length=limits.MOST_SWEPT_VALUES),
    AfterValidator(_require_distinct),
]
"""One value, or a list of values that are each tested."""
Several = Annotated[list[T], BeforeValidator(_wrap_in_list), Field(max_length=limits.MOST_LISTED)]
"""A list, in whose place one value may be written."""
OneOrSweep = Annotated[
    Annotated[T, Tag("one")] | Annotated[Sweep[T], Tag("sweep")],
    Discriminator(lambda value: "sweep" if isinstance(value, list) else "one"),
]
"""One value or a sweep. Unlike in `Sweep`, one value is not turned into a list."""


def one_of(registry: Collection[str]) -> AfterValidator:
    """Refuse a name that a registry does not have. It is looked up at each validation, so later entries count."""

    def check(name: str) -> str:
        if name not in registry:
            raise ValueError(f"should be {' or '.join(map(repr, registry))}")
        return name

    return AfterValidator(check)
