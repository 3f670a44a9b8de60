"""The stand-in fleet of tests/conductor, against what the deployment left in the job cache and the run folder."""

from conductor.contract import assert_answers_as


def test_the_stand_in_answers_as_the_lab_does(lab, tmp_path):
    assert_answers_as(lab.home, tmp_path)
