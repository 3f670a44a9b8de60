import json

import jsonschema
import pytest
from support import command, succeeds

from cephra.errors import CephraError
from cephra.lab.layout import HERE
from cephra.ra import catalog, json_schema, reading
from cephra.ra.resolve import Layer, resolve

SCHEMA = json.loads((catalog.PILLAR / "schema.json").read_text())


def own(tmp_path, name="mine", **files):
    (tmp_path / "ra").mkdir()
    for stem, text in files.items():
        (tmp_path / "ra" / f"{stem}.sls").write_text(f"cephra: {text}")
    return resolve(Layer("site", {"ra": name}), known=catalog.Catalog(tmp_path, tmp_path))


@pytest.mark.parametrize("name", ["mine", "ra/mine.sls"])
def test_an_ra_builds_on_others_and_is_the_paper_to_deviate_from(tmp_path, name):
    mine = own(tmp_path, name, mine="{extends: [lab, micron-bluestore, base.sls]}", base="{pools: {cephra: {size: 3}}}")
    assert (mine.name, mine.paper.pools["cephra"].size, mine.paper.pools["cephra"].pg_num) == ("mine", 3, 32)
    assert mine.paper.os.transparent_hugepages == "never"
    assert mine.paper == mine.settings


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine": "{extends: other}", "other": "{extends: mine}"}, "goes in a circle"),
        ({"mine": "{extends: lbb}"}, "mine.sls: cephra.extends: unknown RA 'lbb'; did you mean lab"),
        ({"mine": "{extends: lab, drives: {wipe: [S1]}}"}, "cephra.drives: belongs in a site"),
        ({"mine": "{extends: lab, allow_risky: [firewall]}"}, "cephra.allow_risky: belongs in a site"),
        ({"mine": "{about: {title: Half}}"}, "cephra.hardware: is required"),
        ({"mine": "{}", "lab": "{}"}, "cephra ships an RA of this name"),
    ],
)
def test_faults_of_an_ra(tmp_path, files, message):
    with pytest.raises(CephraError, match=message):
        own(tmp_path, **files)


def test_the_command_takes_an_ra_by_its_path(tmp_path):
    (tmp_path / "big.yaml").write_text("cephra: {extends: micron-9300, hardware: {osd_hosts: 10}}")
    assert json.loads(succeeds(command("cephra", "plan", "--ra", "big.yaml", "--json", cwd=tmp_path)))["osds"] == 200


def test_the_published_schema_is_current():
    assert json_schema.generate() == SCHEMA, "run: cephra ra schema > pillar/schema.json"


@pytest.mark.parametrize(
    "path",
    [*(p for p in catalog.PILLAR.rglob("*.sls") if p.stem not in ("old-settings", "profiles")), HERE / "site.sls"],
    ids=lambda p: p.name,
)
def test_the_schema_accepts_every_shipped_file(path):
    jsonschema.validate({"cephra": reading.read(path)}, SCHEMA)


@pytest.mark.parametrize(
    "settings", [{"pols": {}}, {"layout": {"method": "zfs"}}, {"overrides": {"lab": {"os": {"x": 1}}}}]
)
def test_the_schema_catches_mistakes(settings):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cephra": settings}, SCHEMA)
