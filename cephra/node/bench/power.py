"""Samples what a server draws, where its firmware has an ACPI power meter."""

from __future__ import annotations

from pathlib import Path

from cephra.clock import SYSTEM_CLOCK, Clock
from cephra.node.bench.sampler import Figure, Measurement, Sampler, Watched
from cephra.tools.sysfs import read

HWMON = Path("/sys/class/hwmon")
READ_EVERY_S = 10
"""A reading goes to the BMC, which is slow, and gives an average anyway."""


class PowerSampler(Sampler):
    """Gives the last reading of the power meter that succeeded."""

    measurements = (Measurement([Figure("watts", "watt")]),)

    def __init__(self, meter: Path, clock: Clock = SYSTEM_CLOCK) -> None:
        self._meter = meter
        self._clock = clock
        self._watts: float | None = None
        self._next_reading = 0.0

    @classmethod
    def start(cls, watched: Watched) -> Sampler | None:
        meter = find_power_meter(HWMON)
        return cls(meter) if meter else None

    def sample(self) -> dict[str, float]:
        if self._clock.monotonic() >= self._next_reading:
            self._next_reading = self._clock.monotonic() + READ_EVERY_S
            microwatts = read(self._meter)
            if microwatts.isdigit() and int(microwatts) > 0:
                self._watts = int(microwatts) / 1e6
        return {"watts": self._watts} if self._watts else {}


def find_power_meter(hwmon: Path) -> Path | None:
    """Return the file with the whole server's power. Other devices, such as GPUs, have files of the same name."""
    candidates = [*hwmon.glob("*/power1_average"), *hwmon.glob("*/device/power1_average")]
    for path in sorted(candidates):
        if read(path.with_name("name")) == "power_meter":
            return path
    return None
