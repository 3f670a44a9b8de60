"""The nightly job of the manual, on the lab's cluster."""

from xml.etree import ElementTree

from lab_faults import shaped
from support import pillar, succeeds

from cephra.lab import layout


def test_a_throttled_run_fails_the_gate_and_its_twin_passes(cluster, tmp_path):
    def night(link):
        benchmark = {"only": ["4k-random-write", "1m-object-sequential-read"], "iterations": 3, "limits": {"points": 1}}
        given = {"benchmark": benchmark, "run": {"fresh": True, "labels": {"link": link}}}
        succeeds(cluster.orchestrate("benchmark", pillar(given)))

    def check():
        done = cluster.cephra("check", "--against", "previous", "--junit", tmp_path / "junit.xml")
        print(done.stdout, done.stderr)
        failed = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[failure]")
        return done.returncode, [case.get("name").split()[0] for case in failed]

    night("sound")
    night("sound")
    assert check() == (0, [])
    with shaped(layout.NODES[1], "to and from", "qdisc root tbf rate 200mbit burst 256kb latency 50ms"):
        night("throttled")
    code, failed = check()
    assert code == 3 and "1m-object-sequential-read" in failed
