import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FSID

from cephra.errors import CephraError
from cephra.master.fleet import Answers
from cephra.master.journal import ClusterSettings, Journal, Load, ReadAhead, StateRun, StoppedOsds, ToolData, Variant
from cephra.master.store import Store
from cephra.run import restore

FLAGS, READ_AHEAD = ClusterSettings(FSID, "h1"), ReadAhead({"h2": ["a"], "h3": ["b"]})
STOPPED, OBJECTS = StoppedOsds(FSID, "h1", "h3", ["osd.2"]), ToolData(FSID, "h1", "h2", "rados", "cephra", [])
LEFTOVERS = {
    "stopped": {"minion": "h3", "names": ["osd.2"], "admin": ["h1"], "fsid": FSID},
    **{"hosts": ["h1", "h2", "h3"], "admin": ["h1"], "fsid": FSID, "retired": [], "client": ["h2"]},
    **{"drive_ids": READ_AHEAD.drive_ids, "littered": ["cephra"]},
}
ENTRIES = [FLAGS, READ_AHEAD, STOPPED, OBJECTS, ReadAhead({"h2": ["a"]}), StateRun("a", ["h1"]), StateRun("b", [])]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(range(len(ENTRIES)))), max_size=6))
def test_an_entry_stands_from_its_writing_until_it_is_removed(tmp_path_factory, steps):
    folder, standing = tmp_path_factory.mktemp("journal"), set()
    for writes, number in steps:
        if writes:
            Journal(folder).write(ENTRIES[number])
            standing.add(number)
        else:
            Journal(folder).remove(ENTRIES[number])
            standing.discard(number)
    assert sorted(map(ENTRIES.index, Journal(folder).entries())) == sorted(standing)


def test_the_notes_of_format_1_move_into_the_journal(tmp_path):
    experiment = {
        "name": "own",
        "overrides": {"a": 1},
        "state": {"POOLS": None},
        "fsid": FSID,
        "may_rebuild": True,
    }
    (tmp_path / "leftovers.json").write_text(json.dumps(LEFTOVERS))
    (tmp_path / "experiment.json").write_text(json.dumps(experiment))
    store = Store({"cephra.state": tmp_path})
    store.journal.write(StateRun("a", ["h1"]))
    assert [path.name for path in tmp_path.iterdir()] == ["undo.json"]
    assert store.journal.test_changes() == [Load(["h1", "h2", "h3"]), STOPPED, FLAGS, OBJECTS, READ_AHEAD]
    assert store.journal.variant() == Variant(**experiment)


def test_a_variant_takes_the_place_of_the_last(tmp_path):
    Journal(tmp_path).write(Variant({"POOLS": "a"}, False), last := Variant({"POOLS": "b"}, False))
    assert Journal(tmp_path).entries() == [last]


@pytest.mark.parametrize(("name", "text"), [("undo.json", '[{"change": "Load"}]'), ("leftovers.json", "{}")])
def test_a_damaged_journal_is_named_and_kept(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(CephraError, match=f"{name} is not as cephra writes it"):
        Journal(tmp_path).write(FLAGS)
    assert (tmp_path / name).read_text() == text


def test_only_what_was_undone_is_removed_and_a_later_step_forgets_nothing(tmp_path):
    def try_call(hosts, *_):
        return Answers(silent={host: "went silent" for host in hosts if host == "h3"})

    store, fleet = Store({"cephra.state": tmp_path}), mock.Mock(try_call=try_call)
    store.journal.write(Load(["h1", "h2", "h3"]), FLAGS, READ_AHEAD, OBJECTS)
    assert "h3: went silent" in restore.restore(fleet, store)[0]
    store.journal.write(Load(["h1"]))
    assert store.journal.entries() == [READ_AHEAD, OBJECTS, Load(["h1"])]
    fleet = mock.Mock(
        **{"try_call.return_value": Answers(), "call_one.return_value": {"osd.2": 7}, "call.return_value": {}}
    )
    assert (restore.restore(fleet, store), store.journal.entries()) == ([], [])
