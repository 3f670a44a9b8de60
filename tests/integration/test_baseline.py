from support import assert_follows_from_fio, succeeds

from cephra.run.baselines import steady


def test_drives_are_preconditioned_measured_together_and_alone_and_flagged(site, device, second_device):
    tests = {"4k-random-write": {"queue_depth": [32]}}
    finished = site.orchestrate(
        "baseline",
        drives={"paths": [device, second_device]},
        baseline={"drives": {"runtime": 1, "precondition": True, "tests": tests}},
        hardware={"data_sheet": {"write_iops": 10**9}},
    )
    succeeds(finished)
    run = site.latest()
    assert [(each["path"], each["alone"]) for each in run["drives"]] == [
        (path, alone) for alone in (False, True) for path in sorted([device, second_device])
    ]
    together, first, second = run["drives"][0], *run["drives"][2:]
    assert together["ended"] < first["started"] < first["ended"] < second["started"]
    for result in run["drives"]:
        assert_follows_from_fio(run, result)
        assert steady.WINDOW <= len(result["preconditioning_iops"]) <= steady.MOST_ROUNDS
        assert bool(result["notes"]) != steady.is_steady(result["preconditioning_iops"])
    # Each drive is held to its data sheet once, in the better of its two tests.
    assert sum(finding["against"] == "data_sheet" for finding in run["findings"]) == 2
    assert "0% of its data sheet" in finished.stderr
