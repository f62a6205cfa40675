"""`CsrMatrix` agrees with dense arithmetic, and no row's result depends on the batch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof._utils.arrays import compute_offsets
from authorprof.text.sparse import CsrMatrix

FEATURE_COUNT = 5


def count_features(authors, feature_count=FEATURE_COUNT):
    feature_ids = np.array([feature_id for author in authors for feature_id in author], int)
    offsets = compute_offsets(list(map(len, authors)))
    return CsrMatrix.count_occurrences(feature_ids, offsets, feature_count)


@given(st.lists(st.lists(st.integers(0, FEATURE_COUNT))))
def test_counts_equal_list_counts_without_unknown_feature(authors):
    counts = count_features(authors)
    expected = [[author.count(column) for column in range(FEATURE_COUNT)] for author in authors]
    assert counts.dot(np.eye(FEATURE_COUNT)).tolist() == expected
    assert counts.sum_rows(counts.data).tolist() == list(map(sum, expected))


@pytest.mark.parametrize("column_count", [1, 11, 300])
def test_product_of_row_is_bitwise_independent_of_batch(column_count):
    generator = np.random.default_rng(0)
    authors = [generator.choice(500, length, False) for length in [0, 1, 7, 150] * 5]
    weights = generator.integers(-30_000, 30_000, (500, column_count), np.int16)
    idf = generator.random(500, np.float32)

    def compute_product(batch):
        return count_features(batch, 500).compute_tf_idf(idf).dot(weights)

    product = compute_product(authors)
    np.testing.assert_array_equal(product, [compute_product([author])[0] for author in authors])
    expected = [idf[author].astype(float) @ weights[author] for author in authors]
    np.testing.assert_allclose(product, expected, atol=0.2)


@given(st.lists(st.lists(st.integers(0, FEATURE_COUNT)), min_size=1), st.data())
def test_take_rows_equals_dense_indexing(authors, data):
    rows = np.array(data.draw(st.lists(st.integers(0, len(authors) - 1))), int)
    counts, identity = count_features(authors), np.eye(FEATURE_COUNT)
    assert counts.take_rows(rows).dot(identity).tolist() == counts.dot(identity)[rows].tolist()
