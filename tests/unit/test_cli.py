import json

from support import command, refused, succeeds


def test_plan_takes_a_site_and_settings(tmp_path):
    site = tmp_path / "site.yaml"
    site.write_text("cephra:\n  ra: lab\n  roles: {osd: [a, b]}\n")
    arguments = ["--site", site, "--ra", "micron-9300", "--set", "benchmark.workloads.4k-random-write=null", "--json"]
    plan = json.loads(succeeds(command("cephra", "plan", *arguments)))
    assert (plan["ra"], plan["osds"], len(plan["points"])) == ("micron-9300", 40, 23)
    assert {"seconds", "deviations", "published"} <= plan.keys()


def test_plan_reads_like_the_paper():
    text = succeeds(command("cephra", "plan", "--ra", "micron-9300"))
    assert "80 on 40 drives" in text
    assert "2,099,444 IOPS" in text


def test_ra_list():
    listed = json.loads(succeeds(command("cephra", "ra", "list", "--json")))
    assert {ra["name"]: ra["osds"] for ra in listed}.items() >= {"lab": 3, "micron-9300": 80}.items()


def test_errors_are_a_few_lines(tmp_path):
    refused(command("cephra", "plan", "--ra", "nope"), "unknown RA 'nope'")
    refused(command("cephra", "plan", "--site", tmp_path / "gone.sls"), "gone.sls: No such file")
    refused(command("cephra", "show", "latest", cwd=tmp_path), "There are no runs")


def test_a_damaged_run_is_listed_and_explained(tmp_path):
    (tmp_path / "runs/a").mkdir(parents=True)
    (tmp_path / "runs/a/run.json").write_text("{")
    assert "unreadable" in succeeds(command("cephra", "runs", cwd=tmp_path))
    refused(command("cephra", "show", "a", cwd=tmp_path), "run.json is damaged")


def test_init_keeps_the_users_site_and_salt_run_says_what_is_missing(tmp_path):
    succeeds(command("cephra", "init", tmp_path))
    (tmp_path / "site/site.sls").write_text("cephra: {ra: lab}\n")
    succeeds(command("cephra", "init", tmp_path))
    assert (tmp_path / "site/site.sls").read_text() == "cephra: {ra: lab}\n"
    refused(command("salt-run", "state.orchestrate", "orch.deploy", cwd=tmp_path), "The Salt master is not running")
