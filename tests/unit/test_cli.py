import json
import os
import re
import subprocess
import sys
from importlib import metadata

import pytest
import typer
from support import BIN, command, refused, succeeds
from typer.testing import CliRunner

from cephra.cli import app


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


def commands(each=None, path=("cephra",)):
    each = each or typer.main.get_command(app)
    yield path, each
    for name, below in getattr(each, "commands", {}).items():
        yield from commands(below, (*path, name))


COMMANDS = dict(commands())


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_has_examples_with_options_that_exist(path):
    shown = CliRunner().invoke(app, [*path[1:], "--help"], env={"COLUMNS": "200"}).output
    examples = re.findall(r"(?:^|\|) +(cephra [^|>\n]*)", shown.partition("Example")[2], re.MULTILINE)
    assert any(example.split()[: len(path)] == list(path) for example in examples), shown
    for words in (example.partition(" -- ")[0].split() for example in examples):
        meant = COMMANDS.get(tuple(words[:3])) or COMMANDS.get(tuple(words[:2])) or COMMANDS["cephra",]
        options = {name for parameter in meant.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= options, words


def test_help_imports_none_of_the_large_libraries():
    script = "import sys, cephra.cli; cephra.cli.app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Examples" in printed
    large = {"salt", "numpy", "scipy", "matplotlib", "pydantic", "msgspec", "jinja2", "yaml", "requests"}
    assert not {*large, "cephra.model", "cephra.results", "cephra.lab"} & set(printed.split())


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"cephra {metadata.version('cephra')}\n"


def test_bash_completes_commands_options_and_names(tmp_path):
    (tmp_path / "runs/20260114-lab").mkdir(parents=True)
    (tmp_path / "runs/20260114-lab/run.json").touch()
    offers = {
        "imp": "import",
        "plan --si": "--site",
        "plan --ra micron": "micron-9200 micron-9300",
        "compare latest 2": "20260114-lab",
        "lab shell n": "node1 node2 node3",
    }
    script = """eval "$(cephra --show-completion)"
    for line; do
        COMP_WORDS=(cephra $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _cephra_completion cephra; echo "${COMPREPLY[*]}"
    done"""
    finished = subprocess.run(
        ["bash", "-c", script, "bash", *offers],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert succeeds(finished).splitlines() == list(offers.values())


def test_ra_show_has_the_papers_tables():
    text = " ".join(CliRunner().invoke(app, ["ra", "show", "micron-9300"]).output.split())
    assert "drive_size 12.8 TB" in text
    assert re.search(r"Published: 4k-random-read clients queue depth IOPS .* 32 2,099,444 1.52 ms", text), text


def test_plan_ends_with_the_total_and_each_saving_is_real():
    def plan(*options):
        return CliRunner().invoke(app, ["plan", "--ra", "micron-9300", *options]).output

    assert plan().splitlines()[-1].startswith("Total: about ")
    whole = json.loads(plan("--json"))["duration"]
    best = whole["savings"][0]
    assert json.loads(plan("--json", "--set", best["set"]))["duration"]["seconds"] == whole["seconds"] - best["saves_s"]
    assert best["saves_s"] > whole["seconds"] / 2
