"""Runs of the lab on Ceph 20, healthy and with the faults of benchmarks/blind, trimmed to what rules read."""

import gzip
import json

from support import FIXTURES

from cephra import files
from cephra.diagnosis.analysis import Analysis
from cephra.results.run import Run

FOLDER = FIXTURES / "recorded"
NAMES = sorted(path.name.removesuffix(".json.gz") for path in FOLDER.glob("*.json.gz"))


class Recorded:
    """Change its `files`, `results` or `evidence`, and then diagnose it."""

    def __init__(self, name, folder):
        stored = json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
        self.cause = stored["cause"]
        self.where = stored["where"]
        self.folder = folder / "run"
        self.files = stored["files"]
        self.results = stored["results"]
        self.evidence = stored["evidence"]

    def parts(self, key, host=None):
        """Give the value of this key in each line of evidence that has it."""
        rows = (row for rows in self.evidence.values() for row in rows)
        return [row[key] for row in rows if key in row and host in (None, row["host"])]

    def osd(self, name):
        return [osds[name] for osds in self.parts("osds")]

    def write(self):
        for name, content in self.files.items():
            files.write_json(self.folder / name, content)
        for number, result in enumerate(self.results, 1):
            files.write_json(self.folder / f"results/{number:07}-result.json", result)
        for name, rows in self.evidence.items():
            path = self.folder / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))
        return Run(self.folder)

    def diagnose(self):
        return Analysis(self.write()).diagnosis

    def faults(self):
        findings = self.diagnose()["findings"]
        return [(finding["cause"], finding["where"]) for finding in findings if finding["kind"] == "fault"]


def scale(results, factor):
    """Make these results of baselines so many times as fast."""
    assert results
    for result in results:
        for rates in filter(None, (result.get("read"), result.get("write"))):
            rates["iops"] *= factor
        result.update({key: result[key] * factor for key in ("bits_per_s", "share_of_link") if key in result})
