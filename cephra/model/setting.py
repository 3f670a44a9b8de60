"""How a driver, a service or a study declares its pillar keys, with the standard library only.

A key is declared once, with its kind, default and description. On the master, `cephra.ra.declared` turns that into
validation, the JSON Schema and the reference page. On both sides, `Setting.read` gives its value with the right type.

    BUCKETS = Setting("buckets", Count(most=100_000), "Over how many buckets each client spreads its objects.")

    @dataclass(frozen=True)
    class Gateways:
        port: int = key(Count(least=1024, most=65000), "The port of a host's first gateway.", default=8480)

    S3 = Setting("s3", Nested(Gateways), "The gateways that serve the `s3` workloads.", default=Gateways())
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
Value_co = TypeVar("Value_co", covariant=True)
Item = TypeVar("Item")
MapKey = TypeVar("MapKey")
_DECLARATION = "cephra.setting"
"""The key in a dataclass field's metadata under which `key` keeps the declaration."""
_POSITION = "cephra.position"
_positions = itertools.count()
"""Numbers the declarations, as the order of a dataclass's fields is not that of the source once it has bases."""


class Kind(ABC, Generic[Value_co]):
    """What may be written for a key. A bound that is None is that of all keys of the kind."""

    @abstractmethod
    def load(self, valid: Any) -> Value_co:
        """Give a value that the master has validated, and that may since have been through JSON, its Python type."""


class _WholeNumber(Kind[int]):
    def load(self, valid: Any) -> int:
        return int(valid)


class _Number(Kind[float]):
    def load(self, valid: Any) -> float:
        return float(valid)


class _String(Kind[str]):
    def load(self, valid: Any) -> str:
        return str(valid)


@dataclass(frozen=True)
class Flag(Kind[bool]):
    """True or false."""

    def load(self, valid: Any) -> bool:
        return bool(valid)


@dataclass(frozen=True)
class Count(_WholeNumber):
    """A whole number."""

    least: int = 1
    most: int | None = None


@dataclass(frozen=True)
class Size(_WholeNumber):
    """A number of bytes above zero, written like `4KiB` or `75GB`."""

    least: int | None = None
    most: int | None = None
    multiple_of: int | None = None


@dataclass(frozen=True)
class Time(_Number):
    """A number of seconds, written like `500ms` or `10m`."""

    least: float | None = None
    above: float | None = None


@dataclass(frozen=True)
class Seconds(_WholeNumber):
    """A time in whole seconds, which is all that the load tools take."""

    least: int = 1


@dataclass(frozen=True)
class Percent(_Number):
    """A percentage above 0 and below 100, written with or without `%`."""

    most: float | None = None
    below: float | None = None


@dataclass(frozen=True)
class Share(_Number):
    """A percentage above 0 that may pass 100."""


@dataclass(frozen=True)
class Amount(_Number):
    """A positive figure, such as IOPS or watts."""


@dataclass(frozen=True)
class BitRate(_WholeNumber):
    """Bits a second, written like `100Gb/s` or `100GbE`."""


@dataclass(frozen=True)
class WholePercent(_WholeNumber):
    """A whole percentage from 1 to 100."""

    most: int | None = None


@dataclass(frozen=True)
class Text(_String):
    """One line of text."""

    longest: int | None = None


@dataclass(frozen=True)
class RawText(_String):
    """Any text, as it is written. Put it in `Checked` to say what it must hold."""

    any_case: bool = False
    """Whether it is first stripped and turned into lower case."""


@dataclass(frozen=True)
class Name(_String):
    """A name of up to 64 letters, digits, `_`, `.` and `-`."""

    any_case: bool = False


@dataclass(frozen=True)
class OptionName(_String):
    """The name of an option of Ceph, fio or the kernel."""


@dataclass(frozen=True)
class OptionValue(_String):
    """The value of such an option: a number, a boolean or one line of text. It is kept as text."""


@dataclass(frozen=True)
class Pattern(_String):
    """Text that matches a regular expression from start to end."""

    pattern: str
    rule: str
    """What the error says after the value, such as `should be like zipf:1.2`."""
    any_case: bool = False


@dataclass(frozen=True)
class Secret(_String):
    """A password or a key, within a `Nested` map. It is masked in the run folder and left out of the repr."""


@dataclass(frozen=True)
class Choice(_String):
    """One of a few words, in any letter case."""

    choices: Collection[str]


@dataclass(frozen=True)
class Hosts(Kind["str | list[str]"]):
    """A compound Salt target, or a list of minion ids."""

    def load(self, valid: Any) -> str | list[str]:
        return valid if isinstance(valid, str) else list(valid)


@dataclass(frozen=True)
class Anything(Kind[object]):
    """Any value. Its reader validates it."""

    def load(self, valid: Any) -> object:
        return valid


@dataclass(frozen=True)
class ListOf(Kind[tuple[Item, ...]]):
    """A list."""

    item: Kind[Item]
    least: int | None = None
    most: int | None = None
    takes_one: bool = True
    """Whether one value may be written in place of the list."""

    def load(self, valid: Any) -> tuple[Item, ...]:
        return tuple(self.item.load(item) for item in valid)


@dataclass(frozen=True)
class Sweep(ListOf[Item]):
    """One value, or a list of distinct values that are each tested."""


@dataclass(frozen=True)
class MapOf(Kind[dict[MapKey, Item]]):
    """A map whose keys the user chooses."""

    key: Kind[MapKey]
    item: Kind[Item]
    least: int | None = None
    most: int | None = None

    def load(self, valid: Any) -> dict[MapKey, Item]:
        return {self.key.load(key): self.item.load(item) for key, item in valid.items()}


@dataclass(frozen=True)
class Checked(Kind[Value]):
    """Another kind with rules of its own. Each function returns the value to keep, or raises ValueError."""

    kind: Kind[Value]
    after: Callable[[Value], Value] | None = None
    """Gets the valid value of `kind`."""
    before: Callable[[object], object] | None = None
    """Gets the value as the user wrote it."""

    def load(self, valid: Any) -> Value:
        return self.kind.load(valid)


@dataclass(frozen=True)
class Nested(Kind[Value]):
    """A map with fixed keys: the fields of a frozen dataclass that are declared with `key`.

    A rule across keys goes into the dataclass's `__post_init__`, which raises ValueError.
    """

    section: type[Value]

    @functools.cached_property
    def settings(self) -> dict[str, Setting[object]]:
        """The declared keys, by the name of their field, in the order of their declaration."""
        settings = {}
        for field in self._declared_fields():
            declared = field.metadata[_DECLARATION]
            settings[field.name] = declared if declared.name else dataclasses.replace(declared, name=field.name)
        return settings

    @functools.cached_property
    def defaults(self) -> dict[str, object]:
        """The value that each field has if its key is left out."""
        defaults = {}
        for field in self._declared_fields():
            if field.default_factory is not MISSING:
                defaults[field.name] = field.default_factory()
            elif field.default is not MISSING:
                defaults[field.name] = field.default
        return defaults

    def _declared_fields(self) -> list[dataclasses.Field[object]]:
        every_field = vars(self.section)["__dataclass_fields__"].values()
        declared = [field for field in every_field if _DECLARATION in field.metadata]
        return sorted(declared, key=lambda field: field.metadata[_POSITION])

    def load(self, valid: Any) -> Value:
        if isinstance(valid, self.section):
            return valid
        given = {field: setting.read(valid) for field, setting in self.settings.items()}
        return self.section(**{field: value for field, value in given.items() if value is not None})


@dataclass(frozen=True)
class Setting(Generic[Value_co]):
    """One pillar key."""

    name: str
    kind: Kind[Value_co]
    description: str
    """What the reference page and an editor say of it."""
    default: Value_co | None = None
    required: bool = False

    def read(self, values: Mapping[str, object]) -> Value_co | None:
        """Look the key up in validated values, such as a point's options. Give the default if it is not there."""
        valid = values.get(self.name)
        return self.default if valid is None else self.kind.load(valid)

    def read_from(self, section: object) -> Value_co | None:
        """Give the key's value in the validated section to which it was added, such as a workload."""
        return self.read({self.name: getattr(section, self.name)})

    def require(self, values: Mapping[str, object]) -> Value_co:
        """Read a key that has a default, or that the caller knows to be given."""
        value = self.read(values)
        if value is None:
            raise KeyError(self.name)
        return value


def key(
    kind: Kind[object], description: str, default: object = MISSING, name: str = "", if_unset: object = None
) -> Any:
    """Declare a dataclass field as a pillar key, for `Nested`. Without a default, the key is required.

    The key has the field's name, unless `name` gives another. With the default None, `if_unset` is what the field holds
    in place of None. Like `dataclasses.field`, this stands for a value of any type.
    """
    is_required = default is MISSING
    declared = Setting(name, kind, description, None if is_required else default, is_required)
    metadata = {_DECLARATION: declared, _POSITION: next(_positions)}
    if default is None:
        default = if_unset
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, hash=False, metadata=metadata)
    return dataclasses.field(default=default, repr=not isinstance(kind, Secret), metadata=metadata)
