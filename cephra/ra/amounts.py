"""Demands as people write them: 2M IOPS, 40GB/s, 100Gb/s, 1PB."""

from __future__ import annotations

import re
from decimal import Decimal

from cephra.units import parse_rate, parse_size

LARGEST = 10**21
_IOPS = re.compile(r"(\d{1,20}(?:\.\d{1,12})?(?:e\+?\d{1,2})?)\s*([kmg]?)\s*(?:iops)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,_ ])\d{3}(\1\d{3})*(?![\d,_])", re.ASCII)
_A_SECOND = re.compile(r"(?:/s|/sec|ps)$", re.IGNORECASE)


def _ungrouped(text: str) -> str:
    """Commas only between thousands: `1,5M` is left to be refused."""
    text = text.strip()
    return text[: found.end()].replace(found[1], "") + text[found.end() :] if (found := _GROUPED.match(text)) else text


def _bounded(amount: float, text: str) -> float:
    if not 0 < amount <= LARGEST:
        raise ValueError(f"{text!r} should be more than 0, and at most {LARGEST:.0e}")
    return amount


def parse_iops(text: str) -> float:
    """`k` and `M` are decimal here."""
    if not (match := _IOPS.fullmatch(_ungrouped(text))):
        raise ValueError(f"{text!r} is not a number of IOPS; write it like 500k, 2M or 2000000")
    return _bounded(float(Decimal(match[1]) * 1000 ** ["", *"kmg"].index(match[2].lower())), text)


def parse_bandwidth(text: str) -> float:
    """Bytes a second. Letter case is all that tells `Gb/s` from `GB/s`, so `gb/s` is refused."""
    written = _ungrouped(text)
    size = _A_SECOND.sub("", written)
    if re.search(r"[mgt]b$", size):
        raise ValueError(f"{text!r} may be bytes or bits; write it like 40GB/s or 40Gb/s")
    try:
        if bits := re.fullmatch(r"(.*[kKMGT])b|(?i:(.*[kmgt])(?:bits?|be))", size):
            return _bounded(parse_rate(f"{bits[1] or bits[2]}b/s") / 8, text)
        return _bounded(parse_size(size), text)
    except ValueError:
        raise ValueError(f"{text!r} is not a bandwidth above 0; write it like 40GB/s, 40GiB/s or 100Gb/s") from None


def parse_capacity(text: str) -> float:
    return _bounded(parse_size(_ungrouped(text)), text)


def bytes_text(size: float) -> str:
    """In decimal units, as drives and links are sold."""
    power = max((power for power in range(7) if size >= 0.9995 * 1000**power), default=0)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB')[power]}"
