"""`cephra-load JOB`. The environment's CEPHRA_CLIENTS may name another file with the S3 keys."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from cephra.errors import CephraError
from cephra.tools.generator.file_load import Files
from cephra.tools.generator.job import CLIENTS, PROGRAM, Job, Target
from cephra.tools.generator.meter import Meter
from cephra.tools.generator.s3_load import Objects


def _target(job: Job) -> Target:
    if job.target == "files":
        return Files(job)
    return Objects(job, json.loads(Path(os.environ.get("CEPHRA_CLIENTS", CLIENTS)).read_bytes())["s3"])


def main() -> None:
    try:
        job = Job(**json.loads(sys.argv[1]))
    except (IndexError, TypeError, ValueError):
        sys.exit(f"{PROGRAM} takes one job, as JSON. `cephra export` writes such commands")
    try:
        Meter(job, _target(job)).run()
    except (CephraError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
