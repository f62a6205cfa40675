"""The hashes and their index agree with reference implementations."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from authorprof.text.characters import to_code_points
from authorprof.text.hashing import HASH_BASE, HashIndex, hash_ngrams, hash_strings

HASHES = st.integers(0, 2**64 - 2) | st.integers(0, 9)


def compute_reference_hash(text):
    return sum(ord(character) * HASH_BASE**n for n, character in enumerate(text, 1)) % 2**64


@given(st.lists(st.text(), max_size=5))
def test_string_hashes_equal_documented_sum(strings):
    assert hash_strings(strings).tolist() == list(map(compute_reference_hash, strings))


@given(st.text(max_size=10), st.integers(1, 4))
def test_ngram_hashes_equal_hashes_of_substrings(text, n):
    expected = [compute_reference_hash(text[i : i + n]) for i in range(len(text) - n + 1)]
    assert hash_ngrams(to_code_points(text), n).tolist() == expected


@given(st.sets(HASHES).map(sorted), st.lists(HASHES))
def test_index_agrees_with_list_index(members, other_hashes):
    queries = other_hashes + members
    indices = HashIndex(np.array(members, np.uint64)).find(np.array(queries, np.uint64))
    assert indices.tolist() == [
        members.index(query) if query in members else len(members) for query in queries
    ]


@given(st.sets(HASHES).map(sorted), st.lists(HASHES))
def test_members_are_found_with_their_positions_and_indices(members, other_hashes):
    queries = other_hashes + members
    index = HashIndex(np.array(members, np.uint64))
    positions, indices = index.find_members(np.array(queries, np.uint64))
    expected = [(i, members.index(query)) for i, query in enumerate(queries) if query in members]
    assert list(zip(positions.tolist(), indices.tolist(), strict=True)) == expected
