"""Ceph prints a number that is not finite as a bare word."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cephra.errors import CephraError
from cephra.node.ceph import cli
from cephra.node.ceph.connection import Connection
from cephra.tools import ceph_json

DUMP = '{"pools":[{"pool_name":"inf","read_balance":{"score_acting":inf,"score_stable":-nan,"primary_affinity":1}}]}'
BALANCE = {"score_acting": None, "score_stable": None, "primary_affinity": 1}
PARSED = {"pools": [{"pool_name": "inf", "read_balance": BALANCE}]}


def test_a_command_with_such_numbers_is_read(monkeypatch):
    monkeypatch.setattr(cli.Ceph, "do", lambda *_: DUMP)
    assert cli.Ceph("fsid").get("osd", "dump") == PARSED


def test_so_are_the_answers_on_an_open_connection():
    connection = Connection.__new__(Connection)
    connection._ask = lambda *_: DUMP
    assert connection.get("mon", "osd dump") == PARSED
    connection._ask = lambda *_: json.dumps([DUMP, None])
    assert connection.ask_osds([3, 4], "perf dump") == {3: PARSED}


@given(
    st.lists(st.sampled_from(["inf", "-nan", '"', "\\", ":", ",", " ", "é"])).map("".join),
    st.sampled_from(["inf", "-inf", "nan", "-nan"]),
)
def test_strings_stay_as_they_are(text, word):
    quoted = json.dumps(text)
    assert ceph_json.parse(f"{{{quoted}: [{word}, {quoted},{word}]}}") == {text: [None, text, None]}


def test_a_broken_answer_is_an_error_that_quotes_none_of_it():
    with pytest.raises(CephraError, match="not JSON") as raised:
        ceph_json.parse('{"key": "secret", "info')
    assert "secret" not in str(raised.value)
