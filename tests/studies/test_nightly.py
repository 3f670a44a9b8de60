"""The nightly job of the manual, on the lab's cluster."""

import contextlib
import time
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


QUICK = {"only": ["4k-random-read", "4k-random-write"], "limits": {"points": 1}}
QOS_LIMIT = "rbd_qos_iops_limit"


@contextlib.contextmanager
def limiting_pool(lab, iops):
    """Limit each image of cephra's pool, as an administrator would: behind cephra's back."""
    succeeds(lab.shell("node1", "rbd", "config", "pool", "set", "cephra", QOS_LIMIT, str(iops)))
    try:
        yield
    finally:
        succeeds(lab.shell("node1", "rbd", "config", "pool", "remove", "cephra", QOS_LIMIT))


def test_a_qos_limit_fails_one_iteration_and_a_run_against_a_baseline_ends_with_its_verdict(cluster):
    # The lab may hold the baselines of an earlier time that this test ran.
    role = f"baseline-{time.time_ns()}"
    baseline = f"label:role={role}"

    def night(labels, **benchmark):
        run = {"fresh": True, "labels": labels, "probes": False}
        done = cluster.orchestrate("benchmark", pillar({"benchmark": {**QUICK, **benchmark}, "run": run}))
        print(done.stdout, done.stderr)
        return done

    def check(*arguments):
        done = cluster.cephra("check", *arguments)
        print(done.stdout, done.stderr)
        return done.returncode

    refused = night({}, against=baseline)
    assert refused.returncode == 1 and "cephra.benchmark.against" in refused.stdout + refused.stderr
    succeeds(night({"role": role}))

    with limiting_pool(cluster, iops=50):
        succeeds(night({}))
        assert [point["iteration"] for point in cluster.latest()["points"]] == [1, 1]
        assert check("--against", baseline) == 3
        assert QOS_LIMIT in succeeds(cluster.cephra("compare", baseline, "latest"))

        limited = night({}, against=baseline)
        assert limited.returncode == 1 and "Slower than the baseline in 2 of 2 points" in limited.stdout
        assert cluster.latest()["against"]["verdict"] == "missed"
        assert check() == 3

    # The lab is noisy, so an unchanged night may be undecided. It must not be slower, and must agree with the check.
    unchanged = night({}, against=baseline, min_effect=25, budget="60s")
    run = cluster.latest()
    assert run["status"] == "complete" and run["against"]["summary"] in " ".join(unchanged.stdout.split())
    assert (run["against"]["verdict"], unchanged.returncode, check()) in (("met", 0, 0), ("cannot be judged", 1, 4))
