"""What counts as a secret, and how it is taken out of commands, text and JSON on their way to any output."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar, cast

MASK = "(hidden)"
SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|(?<!per)(?<!^config)(^|[-_./ ])(api)?(key|token)$|encryption_keys$",
    re.IGNORECASE,
)
SECRET_VALUE = re.compile(
    r"""(?P<before>://)[^/\s]{1,200}(?=@)                                             # a login in a URL
      | (?P<name>(?i:password|secret|token)(\s?=\s?|["']:\s?|:))(?!\(hidden\))[^\s,;]+  # name=value
      | A[Qg][\w+/]{36}(==|[\w+/]{21}=)                                               # a cephx key
      | (-----BEGIN[ A-Z]{0,20})?PRIVATE\ KEY(?s:.*)""",
    re.VERBOSE,
)
NO_SECRETS = ("", "true", "false", "not set", "not exported", "as found")
SHORTEST = 4
"""Replacing a shorter secret wherever it occurs would garble the text, and so give the secret away."""

Json = TypeVar("Json")


def is_secret(name: str, value: str = "") -> bool:
    """Whether an option or a flag holds a secret, by its name or by the look of its value."""
    return bool(SECRET_NAME.search(name) or SECRET_VALUE.search(value))


def masked_value(name: str, value: Json) -> Json:
    """Of an option."""
    if type(value) in (str, int) and SECRET_NAME.search(name) and str(value).lower() not in NO_SECRETS:
        return cast("Json", MASK)
    return cast("Json", masked_text(value)) if isinstance(value, str) else value


def masked_text(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in sorted((each for each in secrets if len(each) >= SHORTEST), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return SECRET_VALUE.sub(lambda found: f"{found['before'] or found['name'] or ''}{MASK}", text)


def masked(argv: Sequence[str], flags_only: bool = False) -> list[str]:
    """With `flags_only`, the words are not known to be a command, and only those like `--flag` name a value."""

    def names_secret(word: str) -> bool:
        return bool(re.fullmatch(r"-[\w./-]+" if flags_only else r"[\w./-]+", word) and SECRET_NAME.search(word))

    shown = []
    for before, word in zip(["", *argv], argv, strict=False):
        name, *value = re.split(r"[= ]", word, maxsplit=1)
        if names_secret(before):
            shown.append(MASK)
        else:
            shown.append(f"{word[: len(name) + 1]}{MASK}" if value and names_secret(name) else masked_text(word))
    return shown


def masked_json(data: Json) -> Json:
    """Settings, a plan or a part of a run. In a deviation or a row of `config dump`, one entry names the others."""
    if isinstance(data, list) and all(isinstance(each, str) for each in data):
        return cast("Json", masked(data, flags_only=True))
    if isinstance(data, list):
        return cast("Json", list(map(masked_json, data)))
    if not isinstance(data, Mapping):
        return data
    names = {key: str(key) for key in data}
    for label, values in (("key", ("paper", "actual")), ("name", ("value",))):
        if data.keys() >= {label, *values}:
            names |= {label: "", **dict.fromkeys(values, str(data[label]))}
    return cast("Json", {key: masked_value(names[key], masked_json(value)) for key, value in data.items()})


def secrets_in(data: object) -> set[str]:
    """The values that `masked_json` would hide, to look for in messages that may quote them."""

    def differing(clear: object, shown: object) -> Iterator[str]:
        if isinstance(clear, Mapping) and isinstance(shown, Mapping):
            clear, shown = list(clear.values()), list(shown.values())
        if isinstance(clear, list) and isinstance(shown, list):
            for pair in zip(clear, shown, strict=True):
                yield from differing(*pair)
        elif clear != shown:
            before, _, after = str(shown).partition(MASK)
            yield str(clear).removeprefix(before).removesuffix(after)

    return set(differing(data, masked_json(data)))
