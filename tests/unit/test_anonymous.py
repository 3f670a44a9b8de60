"""`cephra report --anonymous` shows no text of the site or the cluster, and changes no figure."""

import csv
import ipaddress
import itertools
import json
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import Recorded
from support import FIXTURES

from cephra import files
from cephra.cli import reports
from cephra.diagnosis.analysis import Analysis
from cephra.report import results_csv, views
from cephra.report.anonymous import vocabulary
from cephra.report.anonymous.files import hide_run
from cephra.report.anonymous.stand_ins import StandIns
from cephra.report.render import pdf
from cephra.report.sections import front
from cephra.results.run import Run

MARK = "zqxj"
EXPERIMENT = FIXTURES.parent / "conductor/released/d1beb45/experiment/runs/20270115-080000-lab"
CHOICES = {"tool", "mode", "method", "rank_by", "address", "need", "between", "kind", "status", "stages", "evidence"}
"""Keys that hold one of cephra's own choices or an address. A run with another value there cannot be read at all."""
PRIVATE = {
    "rgw_dns_name": "s3.data.test",
    "rgw_ldap_binddn": "cn=admin,dc=storage,dc=local",
    "crush_location": "room=b,rack=7",
    "rgw_realm": "the second cluster",
    "public_network": "10.44.0.0/16",
}
"""Made of everyday words, which cephra's messages have too."""


def marked(data, numbers, key=""):
    """With a marker of its own in every text."""
    if isinstance(data, dict):
        return {name: marked(value, numbers, name) for name, value in data.items()}
    if isinstance(data, list):
        return [marked(item, numbers, key) for item in data]
    return f"{data} {MARK}{next(numbers)}" if isinstance(data, str) and key not in CHOICES else data


def renamed(data, names):
    text = json.dumps(data)
    for name, private in names.items():
        text = re.sub(rf"(?<![a-z]){name}(?![a-z])", private, text)
    return json.loads(text)


@pytest.fixture
def private(tmp_path):
    """A recorded run of the lab as if on someone's cluster, with markers in all that the site and the cluster said."""
    recorded, numbers = Recorded("slow_drive", tmp_path), itertools.count()
    stored, head = recorded.files, recorded.files["run.json"]
    cluster = json.loads((FIXTURES / "discovered-cluster.json").read_text())
    stored["inventory.json"]["cluster"] = marked(cluster, numbers)
    stored["inventory.json"]["hosts"] = marked(stored["inventory.json"]["hosts"], numbers)
    for key, section in stored["settings.json"].items():
        if key not in ("networks", "pools", "own_hardware", "ra"):
            stored["settings.json"][key] = marked(section, numbers)
    stored["settings.json"]["report"] = {key: f"Our {MARK} {key}" for key in ("title", "author", "notes")}
    stored["settings.json"]["own_hardware"] = {"cost": 9000, "currency": MARK, "cpu": f"AMD {MARK}"}
    stored["settings.json"]["os"] = {"sysctl": {f"net.{MARK}.key": MARK}, f"later_{MARK}": "a later field"}
    stored["plan.json"]["os"] = stored["settings.json"]["os"]
    stored["plan.json"]["about"] = marked(stored["plan.json"]["about"], numbers)
    head["cluster"] = marked(head["cluster"], numbers)
    head["cluster"]["health"]["checks"] = {MARK.upper(): {"summary": {"message": MARK}}}
    head["cluster"]["config"] += [{"section": f"client.rgw.{MARK}", "name": k, "value": v} for k, v in PRIVATE.items()]
    head["cluster"]["config"] += [{"section": "osd", "name": "osd_op_num_shards", "value": "16"}]
    head["labels"] = {MARK: MARK, "ticket": "471100"}
    head["versions"] = {"node1": {"fio": f"fio-3.39-{MARK}"}}
    head["error"] = f"node1: `ssh {MARK}@[fd00:44::7]` failed: /home/{MARK}/key, via 10.44.3.9:22 and 02:42:10:44:03:09"
    head["deviations"] = [
        {"key": f"ceph.config.global.{name}", "paper": "not set", "actual": value, "reason": f"by {MARK}"}
        for name, value in PRIVATE.items()
    ]
    head["conclusions"] = [{"study": MARK, "name": MARK, "text": MARK, "header": [MARK], "rows": [[MARK]]}]
    for result in recorded.results:
        result["notes"] = [f"other clients were busy in {MARK}_pool"]
    workload = next(result["workload"] for result in recorded.results if result["kind"] == "ceph")
    names = {"node1": f"{MARK}_1.{MARK}.org", "node2": f"{MARK}_2", "node3": "Zürich", workload: f"{MARK}-load"}
    names['(?<=")cephra(?=")'] = f"{MARK}-pool"
    recorded.files, recorded.results, recorded.evidence = renamed(
        [stored, recorded.results, recorded.evidence],
        {name: json.dumps(own)[1:-1].replace("\\", "\\\\") for name, own in names.items()},
    )
    recorded.folder = tmp_path / f"20270115-080000-{MARK}"
    run = recorded.write()
    (run.folder / "logo.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg"><text>{MARK}</text></svg>')
    return run


@pytest.fixture
def without_charts(monkeypatch):
    """Puts each chart's data, with all its text, in place of the drawing, which takes seconds."""
    monkeypatch.setattr("cephra.report.render.chart.draw_svg", repr)


def assert_nothing_private(text):
    text = text.replace("\\", "")
    for private in (MARK, "Zürich", "471100", "192.0.2", "10.44", "fd00", "10:44", "2001:db8", *PRIVATE.values()):
        assert private.lower() not in text.lower()


@pytest.mark.parametrize("kind", reports.Format)
def test_no_format_shows_a_marker(private, kind, without_charts):
    reports.report(str(private.folder), kind)
    assert MARK in (private.folder / reports.FILE_NAMES[kind]).read_text()

    reports.report(str(private.folder), kind, anonymous=True)
    text = (private.folder / f"anonymous-{reports.FILE_NAMES[kind]}").read_text()
    assert_nothing_private(text)
    assert "workload-1" in text and "pool-1" in text
    assert "data:image" not in text


def test_the_pdf_is_made_of_a_page_without_the_title_and_author_of_a_site(
    private, tmp_path, without_charts, monkeypatch
):
    monkeypatch.setattr(pdf, "render", str.encode)  # WeasyPrint takes seconds, and its metadata come from the page
    site = tmp_path / "site.sls"
    site.write_text(f"cephra:\n  report: {{title: {MARK}, author: {MARK}}}\n  own_hardware: {{cost: 9, currency: EUR}}")
    reports.report(str(private.folder), pdf=tmp_path, anonymous=True, site=site)
    page = (tmp_path / "anonymous-report.pdf").read_text()
    assert_nothing_private(page)
    assert "1,000 EUR" in page and 'name="author"' not in page


def test_nothing_that_a_later_report_could_read_has_a_marker(private):
    hidden = hide_run(private)
    run = hidden.open_run()
    stored = [run.stored(name) for name in ("run.json", "settings.json", "inventory.json", "plan.json")]
    evidence = [run.evidence(result) for result in run.points]
    assert any(evidence)
    assert_nothing_private(hidden.name_addresses(json.dumps([run.as_json(), stored, evidence], ensure_ascii=False)))
    assert not run.folder.exists()


def test_what_is_harmless_stays(private, without_charts):
    hidden = hide_run(private)
    page = hidden.name_addresses(views.as_html(Analysis(hidden.open_run())))
    for harmless in ("osd_op_num_shards", "rgw_dns_name", "AMD EPYC", "Ceph 20.2.4", "ceph.config.global.rgw_realm"):
        assert harmless in page
    assert re.search(r" address-\d+:22", page)


def test_an_experiments_charts_have_stand_ins_for_its_variants(tmp_path):
    folder = shutil.copytree(EXPERIMENT, tmp_path / "run")
    for path in folder.rglob("*.json"):
        files.write_json(path, renamed(files.read_json(path), {"other": MARK, "writes": f"{MARK}-load"}))
    reports.report(str(folder), anonymous=True)
    page = (folder / "anonymous-report.html").read_text()
    assert MARK not in page
    assert re.search(r"<text[^>]*>[^<]*workload-1", page) and "variant-1" in page


@pytest.mark.parametrize("name", ["slow_drive", "lossy_link", "debug_logging"])
def test_the_figures_and_the_diagnosis_are_the_same(name, tmp_path):
    plain = Recorded(name, tmp_path).write()
    hidden = hide_run(plain).open_run()

    def figures(run):
        rows = csv.reader(results_csv.as_csv(run).splitlines())
        return [[cell for cell in row if re.fullmatch(r"[\d.e-]*", cell)] for row in rows]

    assert figures(hidden) == figures(plain)
    findings = json.dumps(Analysis(plain).diagnosis["findings"])
    expected = re.sub(r"node(\d)", r"host-\1", findings.replace("node1-drive1", "drive-1"))
    assert json.dumps(Analysis(hidden).diagnosis["findings"]) == expected != "[]"


def test_a_message_in_the_wording_of_an_earlier_release_stays_readable(tmp_path):
    recorded = Recorded("healthy", tmp_path)
    recorded.files["run.json"]["error"] = (
        "node1: an answer in its name lacks its signature; delete meets everything once"
    )
    error = hide_run(recorded.write()).open_run().head.error
    assert error == "host-1: an answer in its name lacks its signature; delete meets everything once"


def test_a_name_is_hidden_even_if_todays_code_has_that_word():
    known = vocabulary.load()
    word = min(term for term in known.terms - known.public_terms if term.isalpha() and len(term) > 4)
    stand_ins = StandIns(known)
    stand_ins.name("host", word)
    assert stand_ins.hide(f"{word} failed") == "host-1 failed"
    stand_ins = StandIns(known)
    stand_ins.learn({"rgw_realm": word})
    assert stand_ins.hide(word) == "hidden-1"


def test_a_run_that_has_lost_a_result_is_damaged_and_does_not_name_it(private):
    (private.folder / f"raw/0000999-{MARK}").mkdir(parents=True)
    head = files.read_json(private.folder / "run.json")
    files.write_json(private.folder / "run.json", head | {"result_count": len(private.results) + 1})
    run = hide_run(Run(private.folder)).open_run()
    assert run.status == "damaged"
    assert "has lost 1 result" in run.head.error and MARK not in run.head.error


def test_a_fault_keeps_the_underscore_in_its_hosts_name(tmp_path):
    recorded = Recorded("slow_drive", tmp_path)
    parts = renamed([recorded.files, recorded.results, recorded.evidence], {"node1": "rack_1"})
    recorded.files, recorded.results, recorded.evidence = parts
    assert "slow drive on rack_1" in " ".join(front.describe_limits(Analysis(recorded.write())))


@pytest.mark.parametrize(
    ("key", "text", "shown"),
    [
        ("cpu", "Intel(R) Xeon(R) Platinum 8168 CPU @ 2.70GHz", None),
        ("cpu", "AMD EPYC 7742 64-Core Processor", None),
        ("model", "Micron_9300_MTFDHAL12T8TDR", None),
        ("model", "SAMSUNG MZQL23T8HCLS-00A07", None),
        ("model", "INTEL SSDPE2KX040T8", None),
        ("model", "KIOXIA KCD6XLUL3T84", None),
        ("model", "Micron_7450_FORACME1", "Micron_7450_hidden-1"),
        ("firmware", "E2MU200", None),
        ("firmware", "ACME0001", "hidden-1"),
        ("kernel", "5.14.0-427.13.1.el9_4.x86_64", None),
        ("kernel", "6.1.0-acme", "6.1.0-hidden-1"),
        ("os", "Ubuntu 24.04.1 LTS", None),
        ("value", "4096 131072 16777216", None),
        ("value", "zipf:1.2", None),
        ("value", "10-44-3-9", "hidden-1"),
        ("a_later_key", "the first host", "hidden-2"),
    ],
)
def test_models_versions_and_numbers_of_a_known_shape_stay(key, text, shown):
    stand_ins = StandIns(vocabulary.load())
    stand_ins.learn({"hosts": [{key: text}]})
    assert stand_ins.hide(f"with {text}.") == f"with {shown or text}."


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("a1 .:-_/=@(ü", min_size=1, max_size=6), min_size=2, max_size=2), st.booleans())
def test_a_marker_goes_whatever_stands_around_it(around, is_from_the_site):
    stand_ins, text = StandIns(vocabulary.load()), MARK.join(around)
    if is_from_the_site:
        stand_ins.learn({"model": text, text: [text]})
    assert MARK not in stand_ins.hide(text) + stand_ins.hide(f"failed: {text}")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 31)), max_size=4), st.integers(0, 255))
def test_an_address_stays_in_its_networks(subnets, last):
    networks, address = [f"10.0.0.{start}/{length}" for start, length in subnets], f"10.0.0.{last}"
    stand_ins = StandIns(vocabulary.load())
    stand_ins.addresses.keep_networks(networks)
    for network in networks:
        is_inside = ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)
        assert (
            ipaddress.ip_address(stand_ins.hide(address)) in ipaddress.ip_network(stand_ins.hide(network))
        ) == is_inside
