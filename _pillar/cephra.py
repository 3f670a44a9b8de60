"""Replaces the site under the pillar key ``cephra`` with the merged settings and this minion's part of the plan.

List it last under ``ext_pillar``, so that a site can come from any other source::

    ext_pillar:
      - cephra: {}
"""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from cephra.master.minion_parts import UNEXPECTED
from cephra.master.pillar import for_minion

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__

log = logging.getLogger(__name__)


def ext_pillar(minion_id: str, pillar: dict[str, Any]) -> dict[str, object]:
    """Change ``pillar`` in place: Salt merges what is returned, which could take no secret away.

    The master has no role, so in an orchestration ``cephra`` holds exactly what ``pillar=`` gave.
    """
    try:
        served = {} if minion_id == __opts__["id"] else for_minion(__opts__, minion_id, pillar)
    except Exception:
        # Salt would refuse every state of every formula, and leave the site in the minion's pillar.
        log.exception("cephra could not work out the pillar of %s", minion_id)
        served = {"error": UNEXPECTED}
    for key in [key for key in pillar if str(key).lower() == "cephra"]:
        pillar[key] = {}
    pillar["cephra"] = served
    return {}
