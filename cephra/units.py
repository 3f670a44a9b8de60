"""Sizes, times and rates as people write them."""

from __future__ import annotations

import math
import re
from decimal import Decimal

_NUMBER = r"(\d{1,20}(?:\.\d{1,12})?)"
_SIZE = re.compile(_NUMBER + r"\s*(?:([kmgtp])(i?)(b?)|b?)", re.ASCII)
_TIME_PART = re.compile(_NUMBER + r"\s*(us|ms|min|sec|[smhd])\s*", re.ASCII)
_RATE = re.compile(_NUMBER + r"\s*([kmgt])(?:b/s|bps|bit/s|be)", re.ASCII)
_SECONDS: dict[str, Decimal | int] = {
    "us": Decimal("0.000001"),
    "ms": Decimal("0.001"),
    "s": 1,
    "sec": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "d": 86400,
}
_PREFIXES = "kmgtp"


def _plain(value: object) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e24:
        return value
    return None


def parse_size(value: object) -> int:
    """Bytes. `kB` and `GB` are decimal; `KiB`, and `4k` as fio and Ceph write it, are binary."""
    if (number := _plain(value)) is not None and number == int(number):
        return int(number)
    if not isinstance(value, str) or not (match := _SIZE.fullmatch(value.strip().lower())):
        raise ValueError(f"{value!r} is not a size; write it like 4KiB, 75GB or 4096")
    digits, prefix, binary, byte = match.groups()
    base = 1000 if byte and not binary else 1024
    return int(Decimal(digits) * (base ** (_PREFIXES.index(prefix) + 1) if prefix else 1))


def parse_time(value: object) -> float:
    """Seconds, from `90`, `500ms`, `10m` or `1h30m`."""
    if (number := _plain(value)) is not None:
        return float(number)
    text = value.strip().lower() if isinstance(value, str) else ""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not text or _TIME_PART.sub("", text):
        raise ValueError(f"{value!r} is not a time; write it like 30s, 10m or 1h30m")
    return float(sum(Decimal(digits) * _SECONDS[unit] for digits, unit in _TIME_PART.findall(text)))


def parse_rate(value: object) -> int:
    """Bits a second, from `100Gb/s` or `100GbE`."""
    if (number := _plain(value)) is not None:
        return int(number)
    if not isinstance(value, str) or not (match := _RATE.fullmatch(value.strip().lower())):
        raise ValueError(f"{value!r} is not a link speed; write it like 100Gb/s")
    return int(Decimal(match[1]) * 1000 ** (_PREFIXES.index(match[2]) + 1))


def size_text(size: float) -> str:
    """A size in binary units, or in decimal ones where it is round in those, as drives are sold."""
    if size >= 10**9 and size % 10**8 == 0 and size % 2**30 != 0:
        return f"{size / 10**12:g} TB" if size >= 10**12 else f"{size / 10**9:g} GB"
    power = min(int(math.log2(size)) // 10, 5) if size >= 1 else 0
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"


def time_text(seconds: float) -> str:
    if seconds < 10:
        return f"{round(seconds, 1 if seconds >= 1 else 3):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (0 if hours else rest, "s")]
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def rate_text(bits_per_s: float) -> str:
    return f"{bits_per_s / 1e9:.3g} Gb/s" if bits_per_s >= 1e9 else f"{bits_per_s / 1e6:.3g} Mb/s"
