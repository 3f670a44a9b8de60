from cephra.ra import reference


def test_every_key_has_a_description():
    assert [key.path for key in reference.list_keys() if not key.description] == []


def test_the_page_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run: python -m cephra.ra.reference"


def test_kinds_and_defaults():
    found = {key.path: (key.kind, key.default) for key in reference.list_keys()}
    assert found["cephadm.deadline"] == ("time", "`30m`")  # from pillar/defaults.sls
    assert found["run.retries"] == ("whole number from 0 to 10", "`2`")  # from the model
    assert found["about.title"] == ("text", "*required*")
    assert found["benchmark.workloads.<name>.block_size"][0] == "list (size)"
    assert found["acceptance[].per"] == ("`cluster`, `osd_host`, `drive`", "`cluster`")


def test_keys_stand_where_they_belong():
    of_site, of_ra = reference.render().split("## Keys of an RA")
    assert "`drives.wipe`" in of_site
    assert "`layout.method`" in of_ra
