import pytest

from cephra.run.baselines import steady


@pytest.mark.parametrize(
    ("rates", "outcome"),
    [
        ([100] * 4, False),
        ([600, 300, 101, 99, 104, 97, 100], True),
        ([115, 111, 107, 103, 99], False),
        ([100, 125, 100, 100, 105], False),
    ],
)
def test_steady_state(rates, outcome):
    assert steady.is_steady(rates) is outcome
