"""On plain files. `make test-vm` does the same with a kernel."""

from cephra.node.tuning import ledger


def test_a_knob_goes_back_to_what_it_first_was_when_it_is_no_longer_wanted(monkeypatch, tmp_path):
    monkeypatch.setattr(ledger, "FOLDER", tmp_path / "state")
    for name, text in (("a", "always [madvise] never\n"), ("b", "madvise\n")):
        (tmp_path / f"knob-{name}").write_text(text)

    def converge(value=None):
        changes = ledger.Ledger("test").compare({f"file:{tmp_path}/knob-*": value} if value else {})
        for change in changes:
            change.apply()
        return len(changes), [path.read_text() for path in sorted(tmp_path.glob("knob-*"))]

    assert converge("x") == (1, ["x", "x"])
    assert converge("x") == (0, ["x", "x"])
    assert converge("y") == (1, ["y", "y"])
    (tmp_path / "knob-b").rename(tmp_path / "knob-c")
    assert converge() == (1, ["madvise", "madvise"])
    assert list((tmp_path / "state").iterdir()) == []
