"""`cephra-load JOB`: cephra's own load, on whichever target a driver gives it.

The environment's CEPHRA_CLIENTS may name another file than /etc/cephra/clients.json.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from cephra.drivers import DRIVERS
from cephra.errors import CephraError
from cephra.tools.generator.job import CLIENTS, PROGRAM, Job, Target
from cephra.tools.generator.meter import Meter


def _open_target(job: Job) -> Target:
    clients_file = Path(os.environ.get("CEPHRA_CLIENTS", CLIENTS))
    for driver in DRIVERS.values():
        if driver.generator_target == job.target:
            return driver.open_generator_target(job, clients_file)
    raise CephraError(f"{PROGRAM} has no target {job.target!r}")


def main() -> None:
    """Run the job that the one argument describes, and print its figures."""
    try:
        job = Job(**json.loads(sys.argv[1]))
    except (IndexError, TypeError, ValueError):
        sys.exit(f"{PROGRAM} takes one job, as JSON. `cephra export` writes such commands")
    try:
        Meter(job, _open_target(job)).run()
    except (CephraError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
