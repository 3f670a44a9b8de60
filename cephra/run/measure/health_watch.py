"""Tells when a cluster's health has become worse than it was when the load began."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.node.ceph.sharing import HealthCheck

HARMLESS = frozenset(
    {
        # They follow from holding scrubs off, and from the balancer's work.
        "PG_NOT_SCRUBBED",
        "PG_NOT_DEEP_SCRUBBED",
        "OBJECT_MISPLACED",
        # Advice on the size of pools, which comes as test data is written.
        "MANY_OBJECTS_PER_PG",
        "POOL_TOO_FEW_PGS",
        "POOL_TOO_MANY_PGS",
        # They show while a pool is being made or split. A gateway makes its pools at the first bucket and object.
        "POOL_APP_NOT_ENABLED",
        "SMALLER_PGP_NUM",
    }
)
WHILE_PEERING = frozenset({"PG_AVAILABILITY", "PG_DEGRADED"})
PEERING_S = 30
"""Those checks show for a moment whenever a placement group moves, so they count only if they last this long."""
OF_AN_OUTAGE = frozenset({"OSD_DOWN", "OSD_HOST_DOWN", "OSD_CHASSIS_DOWN", "OSD_RACK_DOWN", "PG_DEGRADED"})
OF_A_STOPPED_DAEMON = frozenset({"CEPHADM_FAILED_DAEMON"})
ERROR = "HEALTH_ERR"


class HealthWatch:
    """The first health that it sees is the yardstick. A check that clears is no longer part of it."""

    def __init__(self) -> None:
        self._known: dict[str, HealthCheck] | None = None
        self._excused = HARMLESS
        self._worse_since: dict[str, float] = {}

    def expect_outage(self) -> None:
        """From now on, excuse what a failure test causes. The caller must look out for other OSDs that go down."""
        self._excused = HARMLESS | OF_AN_OUTAGE | OF_A_STOPPED_DAEMON

    def what_is_worse(self, health: Mapping[str, HealthCheck], now: float) -> list[str]:
        """The checks that are new, or about more things than before, or errors. Each is in Ceph's words."""
        known = dict(health) if self._known is None else self._known
        self._known = {code: check for code, check in known.items() if code in health}
        worse = [code for code, check in health.items() if self._is_worse(code, check)]
        self._worse_since = {code: self._worse_since.get(code, now) for code in worse}
        lasting = [code for code in worse if code not in WHILE_PEERING or now - self._worse_since[code] >= PEERING_S]
        return [f"{code}: {health[code]['message']}" for code in lasting]

    def _is_worse(self, code: str, check: HealthCheck) -> bool:
        assert self._known is not None
        if check["severity"] == ERROR:
            return True
        if code in self._excused:
            return False
        return code not in self._known or check["count"] > self._known[code]["count"]
