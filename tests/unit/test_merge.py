import copy

from hypothesis import given
from hypothesis import strategies as st

from cephra.ra.merge import merge

KEYS = st.sampled_from("abc")
LEAVES = st.none() | st.integers(0, 3) | st.lists(st.integers(0, 3), max_size=2)
LAYERS = st.dictionaries(KEYS, st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner), max_leaves=6))


def leaves(tree, path=()):
    for key, value in tree.items():
        yield from leaves(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def test_maps_merge_lists_replace_and_null_removes():
    base = {"map": {"kept": 1, "gone": 2}, "list": [1, 2]}
    assert merge(base, {"map": {"gone": None, "new": 3}, "list": [9]}) == {"map": {"kept": 1, "new": 3}, "list": [9]}


@given(LAYERS, LAYERS)
def test_the_later_layer_wins(base, layer):
    merged = dict(leaves(merge(merge({}, base), layer)))
    for path, value in leaves(layer):
        assert merged.get(path) == value
    assert None not in merged.values()


@given(LAYERS, LAYERS)
def test_merging_again_changes_nothing_and_spares_the_arguments(base, layer):
    before = copy.deepcopy((base, layer))
    once = merge(base, layer)
    assert merge(once, layer) == once
    assert (base, layer) == before
