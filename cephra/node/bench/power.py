"""What a server draws, where its firmware has an ACPI power meter."""

from __future__ import annotations

import time
from pathlib import Path

from cephra.node.sysfs import read

HWMON = Path("/sys/class/hwmon")
EVERY_S = 10
"""A reading goes to the BMC, which is slow, and gives an average anyway."""


class PowerMeter:
    def __init__(self, hwmon: Path = HWMON) -> None:
        found = (path for pattern in ("*/power1_average", "*/device/power1_average") for path in hwmon.glob(pattern))
        self._file = next((path for path in sorted(found) if read(path.with_name("name")) == "power_meter"), None)
        self._watts: float | None = None
        self._due = 0.0

    def watts(self) -> float | None:
        """The last reading that succeeded."""
        if self._file and time.monotonic() >= self._due:
            self._due = time.monotonic() + EVERY_S
            if (microwatts := read(self._file)).isdigit() and int(microwatts):
                self._watts = int(microwatts) / 1e6
        return self._watts
