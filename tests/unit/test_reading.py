import pytest

from cephra.errors import CephraError
from cephra.ra import reading

CLEAN = "cephra:\n  ra: lab\n  drives:\n    models: [Größe]\n"


def read(tmp_path, data):
    path = tmp_path / "site.sls"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return reading.read(path)


@pytest.mark.parametrize(
    "saved",
    [CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), CLEAN.replace("\n", "\r\n"), CLEAN.replace("cephra", "Cephra")],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, saved) == {"ra": "lab", "drives": {"models": ["Größe"]}}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 10))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cephra:\n  ra: lab\n  ra: lab\n", "line 3: ra is given twice"),
        ("cephra:\n  ra:\xa0lab\n", "line 2: has a no-break space"),
        ("cephra:\n  acceptance:\n    - workload:\xa0 reads\n      min_iops: 1\n", "line 3: has a no-break space"),
        ("cephra:\n\tra: lab\n", "not tabs"),
        ("ra: lab\n", "under one top key"),
        ("", "under one top key"),
        ("cephra: {% if x %}", "Only Salt renders Jinja"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        ("cephra: " + "[" * 5000, "nested deeper than 16"),
        ("cephra: &loop [*loop]", "nested deeper than 16"),
        (BOMB, "more than 100,000 values"),
        ("#" * 2**20 + "\n", "larger than 1 MiB"),
        ("cephra: !!python/name:os.system", "could not determine a constructor"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(CephraError, match=f"site.sls: .*{cause}"):
        read(tmp_path, text)


def test_a_syntax_error_does_not_quote_the_line(tmp_path):
    with pytest.raises(CephraError) as error:
        read(tmp_path, "cephra:\n  password: hunter2: x\n")
    assert "line 2" in str(error.value)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("a.b=[1, 2]", {"a": {"b": [1, 2]}}),
        ("a=null", {"a": None}),
        ("a=010", {"a": 10}),
        ("os.sysctl.vm.swappiness=1", {"os": {"sysctl": {"vm.swappiness": 1}}}),
        ('config."osd.3".x=a=b', {"config": {"osd.3": {"x": "a=b"}}}),
    ],
)
def test_assignments(text, settings):
    assert reading.parse_assignment(text) == settings
