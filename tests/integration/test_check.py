import json

from support import SERIAL, command, refused, succeeds

from cephra.workspace import Workspace


def test_a_fit_site_passes_and_makes_no_run(site):
    runs = list(site.home.glob("runs/*"))
    assert "RA lab fits 1 host and 1 drive" in succeeds(site.orchestrate("check"))
    assert list(site.home.glob("runs/*")) == runs


def test_json_output_is_salts_return_alone(site):
    (states,) = json.loads(succeeds(site.orchestrate("check", "--out=json")))["data"].values()
    assert [state["result"] for state in states.values()] == [True]


def test_the_runner_works_alone(site):
    assert "RA lab fits" in succeeds(command("salt-run", "cephra.check", cwd=site.home))
    assert command("salt-run", "cephra.check", "pillar={cephra: {ra: nope}}", cwd=site.home).returncode != 0


def test_misspelt_keys_are_named_with_their_origin(site):
    site.write(poools={})
    finished = site.orchestrate("check", benchmark={"runtme": 1})
    refused(finished, "2 problems", "site/site.sls: cephra.poools", "command line: cephra.benchmark.runtme")


def test_settings_outside_the_top_key_are_not_ignored(site):
    refused(site.orchestrate("check", "pillar={ra: micron-9300}"), "ra: settings go under `cephra`")


def test_an_unknown_ra_stops_a_dry_run_too(site):
    finished = site.orchestrate("deploy", "test=True", ra="micron-9400")
    refused(finished, "unknown RA 'micron-9400'")
    assert "prepare" not in finished.stdout


def test_a_site_that_does_not_render_says_where_without_quoting_it(site):
    site.file.write_text("cephra:\n  influxdb: {password: hunter2}\n  ra: {{ undefined }}\n")
    finished = site.orchestrate("check")
    refused(finished, "site/site.sls", "'undefined' is undefined", "line 3")
    assert "hunter2" not in finished.stderr


def test_a_stopped_minion_is_named_along_with_other_faults(site, stranger):
    with stranger.stopped():
        finished = site.orchestrate("check", roles={"client": "*"}, networks={"public": "203.0.113.0/24"})
    refused(finished, "two: the minion does not answer", "one: no address in cephra.networks.public")


def test_json_output_has_the_cause_of_a_failure_in_one_step(site):
    (states,) = json.loads(site.orchestrate("deploy", "--out=json", ra="nope").stdout)["data"].values()
    (error,) = (state["error"] for state in states.values() if "error" in state)
    assert (error["stage"], error["run"], "unknown RA 'nope'" in error["cause"]) == ("check", None, True)


def test_a_draft_has_the_minion_and_its_blank_drive_and_is_not_yet_the_site(site, master, device, tmp_path):
    workspace = Workspace(tmp_path / "new")
    workspace.master_config.parent.mkdir(parents=True)
    workspace.master_config.symlink_to(master.config_file)
    options = ["--draft", "--minions", "one", "--drives", device]
    assert "osd: [one]" in succeeds(command("cephra", "init", workspace.root, *options))
    assert SERIAL in (workspace.site / "draft.sls").read_text()
    assert not workspace.site_file.exists()
