"""Reads the JSON that Ceph prints, which is not always valid."""

from __future__ import annotations

import json
import re
from typing import Any

from cephra.errors import CephraError

STRING_OR_NON_FINITE = re.compile(r'("(?:[^"\\]|\\.)*")|-?\b(?:inf|nan)\b')
"""A whole string is matched too, so that the same letters inside it are left alone."""


def parse(text: str) -> Any:
    """Parse Ceph's JSON. A number that is not finite becomes None.

    Older releases print such a number as C does: `inf`, `-inf`, `nan` or `-nan`. A pool's read balance score in
    `ceph osd dump` is one example.
    """
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        # Only now, as this pass takes several times as long as parsing does.
        repaired = replace_non_finite(text)
    try:
        return json.loads(repaired)
    except json.JSONDecodeError as error:
        # The text may hold keys, so none of it is quoted.
        raise CephraError(f"Ceph's answer is not JSON: {error}") from None


def replace_non_finite(text: str) -> str:
    """Put `null` in place of each number that C has printed as `inf` or `nan`."""
    return STRING_OR_NON_FINITE.sub(lambda match: match[1] or "null", text)
