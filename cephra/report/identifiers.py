"""Puts words in place of the identifiers of causes, such as `too_few_ios`, which are meant for programs."""

from __future__ import annotations

import re
from typing import get_args

from cephra.diagnosis.rules import load_rules
from cephra.english import spell_identifier
from cephra.model import data_check
from cephra.results.run import Run

IDENTIFIER = re.compile(r"(?<![\w./=-])`?([a-z]+(?:_[a-z]+)*)`?(?![\w/=-]|\.\w)")
"""A word in lower case that stands by itself, and is no part of a path, a dotted key or a longer name."""


def _is_a_cause(word: str) -> bool:
    """Tell whether this is the cause of a rule, or a fault that reading data back has shown."""
    return word in load_rules() or word in get_args(data_check.Fault)


def _is_a_name(word: str, run: Run) -> bool:
    """Tell whether the site has given this name to a host, a pool or a workload."""
    workloads = {point.workload for point in run.plan.points}
    return word in workloads or word in run.plan.pools or word in run.inventory.hosts


def spell_causes(text: str, run: Run) -> str:
    """Spell out each cause in a text of the diagnosis or of a verdict. The site's names keep their underscores."""

    def spell(match: re.Match[str]) -> str:
        word = match[1]
        if "_" not in word or not _is_a_cause(word) or _is_a_name(word, run):
            return match[0]
        if match[0].count("`") == 2:
            return f'"{spell_identifier(word)}"'
        return match[0].replace(word, spell_identifier(word))

    return IDENTIFIER.sub(spell, text)
