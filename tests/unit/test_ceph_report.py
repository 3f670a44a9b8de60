"""`cephra diagnose FILE` on the lab's `ceph report`, as people send it, and on files that are no report."""

import copy
import gzip
import io
import json
import random

import pytest
from ceph_reports import LAB, PRINTED, Made
from support import command, succeeds

from cephra.cli.diagnose import diagnose
from cephra.errors import CephraError
from cephra.formats.ceph_report.reading import read_report
from cephra.formats.readers import tool_files

BODY = PRINTED.partition("\n")[2]
PROMPT = "[root@rook-ceph-tools-6f5 /]# "


@pytest.fixture
def audit(tmp_path, capsys):
    def audit(content, as_json=True):
        path = tmp_path / "sent"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        diagnose(str(path), as_json)
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return audit


def test_the_command_needs_no_working_folder(tmp_path):
    (tmp_path / "report.json").write_text(PRINTED)
    lines = succeeds(command("cephra", "diagnose", "report.json", cwd=tmp_path)).splitlines()
    assert lines[0].endswith("Ceph 20.2.4, 3 OSDs on 3 hosts, 4 pools")
    assert lines[2] == "  WARNING min_size: Pools take writes that have no redundancy"


FORMS = {
    "stderr last": BODY + "report 4275318616\n",
    "session": f'{PROMPT}ceph health -f json\n{{"status": "HEALTH_OK"}}\n{PROMPT}ceph report\n{PRINTED}{PROMPT}exit\n',
    "windows": b"\xef\xbb\xbf" + PRINTED.replace("\n", "\r\n").encode(),
    "powershell": PRINTED.replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(PRINTED.encode()),
    "sorted on one line": json.dumps(LAB, sort_keys=True),
    "inf": PRINTED.replace('"score_acting": ', '"a": inf, "b": -nan, "score_acting": '),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_audit(audit, form):
    assert audit(FORMS[form]) == audit(BODY)


def test_standard_input(audit, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(PRINTED.encode())))
    diagnose("-", as_json=True)
    assert json.loads(capsys.readouterr().out)["audit"] == audit(BODY)["audit"]


def change(*path, to):
    report = copy.deepcopy(LAB)
    parent = report
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = to
    return json.dumps(report)


REFUSED = {
    "is empty": "\n",
    "is cut short: its JSON breaks off in line 1,": PRINTED[:50_000] + f"\n{PROMPT}",
    "is damaged: its JSON breaks off in line 3": PRINTED.replace('",', '"', 1).replace("\n", "", 1),
    "gzip cannot unpack": gzip.compress(PRINTED.encode())[:3000],
    "holds 2 reports": PRINTED * 2,
    "which is JSON": "  cluster:\n    health: HEALTH_OK\n",
    "is JSON, but not what `ceph report` prints": json.dumps(LAB["osdmap"]),
    "not what `ceph report` prints": PRINTED[30_000:],
    "absurd": '{"cluster_fingerprint": ' + "[" * 100_000,
    r"osdmap.pools\[0\].size": change("osdmap", "pools", 0, "size", to=0),
    "lacks the rule 9": change("osdmap", "pools", 0, "crush_rule", to=9),
    "lacks the bucket -99": change("crushmap", "buckets", 0, "items", 0, "id", to=-99),
    "lacks the type": change("crushmap", "buckets", 2, "type_name", to="Host"),
    "has a loop": change("crushmap", "buckets", 0, "items", 0, "id", to=-1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(audit, message):
    with pytest.raises(CephraError, match=message):
        audit(REFUSED[message])


def test_a_file_is_too_large_also_once_it_is_unpacked(audit, monkeypatch):
    monkeypatch.setattr(tool_files, "MAX_FILE_BYTES", 20_000)
    for content in (PRINTED, FORMS["gzip"]):
        with pytest.raises(CephraError, match="is larger than"):
            audit(content)


def test_text_from_the_file_stays_one_short_line_of_text(audit):
    made = Made().add_hosts(3, 2).add_pool("\x1b[2J\nCRITICAL forged\u202e")
    made.warn("ODD", "\x1b]0;title\x07\r\npassword=hunter22 \ud800" + "x" * 10_000)
    made.osdmap["fsid"] = "\x9b31m"
    lines = audit(json.dumps(made.report), as_json=False).split("\n")
    assert all(line.isprintable() and len(line) < 320 for line in lines)
    assert not any(line.strip().startswith("CRITICAL") or "hunter22" in line for line in lines)


def list_paths(data, path=()):
    if path:
        yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from list_paths(data[key], (*path, key))


def test_any_wrong_value_gives_an_audit_or_a_refusal(tmp_path, audit):
    (tmp_path / "whole").write_text(PRINTED)
    read = read_report(str(tmp_path / "whole"))
    paths = list(list_paths(read))
    chance = random.Random(1)
    refusals = 0
    for _ in range(300):
        report = json.loads(json.dumps(read))
        *path, last = chance.choice(paths)
        parent = report
        for key in path:
            parent = parent[key]
        parent[last] = chance.choice([None, 0, -1, 7, 2**61, 10**400, float("nan"), "", "0", "9" * 900, [], {}])
        if chance.random() < 0.2:
            del parent[last]
        try:
            audit(json.dumps(report), as_json=False)
        except CephraError:
            refusals += 1
    assert 50 < refusals < 250
