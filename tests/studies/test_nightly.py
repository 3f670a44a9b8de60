"""The nightly job of the manual, on the lab's cluster."""

from xml.etree import ElementTree

from blind.changes import changing_lab
from blind.open_mechanisms import throttle_link
from support import pillar, succeeds


def test_a_throttled_run_fails_the_gate_and_its_twin_does_not(cluster, tmp_path):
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
    assert check() in ((0, []), (4, []))  # the lab is mostly too noisy to rule out a small loss
    with changing_lab() as changes:
        throttle_link(changes, "node2", megabits=200)
        night("throttled")
    code, failed = check()
    assert code == 3 and "1m-object-sequential-read" in failed
