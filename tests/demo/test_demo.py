"""What `make demo` does: a deployment on Debian's stable Ceph. The deployment on Ceph 20 is in tests/lab."""

import json

from support import assert_follows_from_fio, started_lab, succeeds

from cephra.lab import kind


def test_it_deploys_and_reports_what_fio_measured(root, tmp_path):
    with started_lab(tmp_path) as lab:
        run = lab.deploy()
        assert json.loads(succeeds(lab.cephra("diagnose", "--json")))["osds_seen"] == 3
    assert run["ceph_version"].startswith(f"{kind.STABLE}.2.")
    assert [len(run[key]) for key in ("drives", "network", "points")] == [6, 6, 9]
    for result in run["drives"] + [point for point in run["points"] if point["tool"] == "rbd"]:
        assert_follows_from_fio(run, result)
