from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.sequences.chains import Chain
from kinetrace.sequences.decoding import Decoder, decode

pytestmark = pytest.mark.kernels

bouts = st.lists(st.tuples(st.integers(0, 2), st.integers(1, 40)), min_size=1, max_size=30)


def chain_of(drawn, most_stages=4):
    return Chain.fit([np.repeat(*np.transpose(drawn))], 3, most_stages)


def evidence_of(seed, cells):
    return np.random.default_rng(seed).normal(0, 2, (cells, 3))


def by_enumeration(chain, evidence):
    odds = np.zeros_like(evidence)
    for path in map(np.array, product(range(len(chain.labels)), repeat=len(evidence))):
        at = np.arange(len(path)), chain.labels[path]
        odds[at] += chain.start[path[0]] * chain.transitions[path[:-1], path[1:]].prod() * np.exp(evidence[at].sum())
    return odds / odds.sum(axis=1, keepdims=True)


@given(bouts, st.integers(0, 99), st.integers(1, 4))
def test_probabilities_are_those_of_all_paths(drawn, seed, cells):
    chain, evidence = chain_of(drawn, 2), evidence_of(seed, cells)
    np.testing.assert_allclose(decode(chain, evidence), by_enumeration(chain, evidence), atol=1e-9)


@given(bouts)
def test_a_chain_is_made_of_probabilities_and_rules_no_label_out(drawn):
    chain = chain_of(drawn)
    assert chain.transitions.min() >= 0
    np.testing.assert_allclose([*chain.transitions.sum(axis=1), chain.start.sum()], 1)
    wanted = np.repeat([0, 1, 2, 1, 0, 2, 0], [5, 300, 5, 5, 5, 5, 5])
    np.testing.assert_array_equal(decode(chain, 20.0 * np.eye(3)[wanted]).argmax(axis=1), wanted)


@given(bouts, st.integers(0, 99), st.integers(0, 12))
def test_a_delayed_cell_has_seen_just_so_many_more(drawn, seed, delay):
    chain, evidence = chain_of(drawn), evidence_of(seed, 20)
    decoder = Decoder(chain)
    decided = [decoder.push(evidence[cell : cell + delay + 1], decided=1)[0] for cell in range(20)]
    expected = [decode(chain, evidence[: cell + delay + 1])[cell] for cell in range(20)]
    np.testing.assert_allclose(decided, expected, atol=1e-9)


def test_what_came_before_decides_between_states_that_look_alike():
    lying, asleep, leaving, gone = 1, 2, 3, 0
    chain = Chain.fit([np.repeat([lying, asleep, leaving, gone] * 10, [5, 50, 5, 50] * 10)], 4)
    seen = np.repeat([[0, 3, 0, 0], [3, 0, 3, 0], [0, 0, 0, 3], [3, 0, 3, 0]], [5, 40, 5, 40], axis=0)
    assert decode(chain, seen.astype(float)).argmax(axis=1)[[25, 70]].tolist() == [asleep, gone]


def test_even_bouts_get_stages_and_keep_their_mean_length():
    even, uneven = (
        [(label, length) for length in lengths for label in (0, 1)] for lengths in ([20] * 12, [1, 1, 58] * 4)
    )
    assert [np.count_nonzero(chain_of(each).labels == 0) for each in (even, uneven)] == [4, 1]
    assert chain_of(even).mean_cells[0] == pytest.approx(20)
