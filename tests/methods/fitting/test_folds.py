"""Stratified folds that keep groups together."""

import numpy as np

from authorprof.methods.fitting.folds import split_strata


def test_grouped_folds_are_stratified_and_follow_the_seed():
    group_ids = np.arange(100) // 2
    strata = (group_ids < 10).astype(int)
    splits = split_strata(strata, 5, 0, group_ids)
    assert [(len(test), strata[test].sum()) for _, test in splits] == [(20, 4)] * 5
    assert splits == split_strata(strata, 5, 0, group_ids) != split_strata(strata, 5, 1, group_ids)


def test_a_few_related_authors_among_many_stay_together():
    group_ids = np.arange(400)
    group_ids[[7, 150, 399]], group_ids[[20, 21]] = 7, 20
    strata = np.arange(400) % 4 == 0
    for seed in range(5):
        splits = split_strata(strata.tolist(), 5, seed, group_ids)
        assert sorted(index for _, test in splits for index in test) == list(range(400))
        for training, test in splits:
            assert not set(group_ids[training]) & set(group_ids[test])
            assert strata[test].sum() == 20


def test_no_fold_is_empty_with_uneven_groups():
    group_ids = np.repeat(np.arange(5), [2, 3, 3, 5, 1])
    strata = np.array([1, 1, 0, 1, 2])[group_ids]
    for seed in range(5):
        splits = split_strata(strata, 5, seed, group_ids)
        assert [len(set(group_ids[test])) for _, test in splits] == [1] * 5


def test_ungrouped_folds_follow_the_seed():
    strata = [0, 1] * 10
    assert split_strata(strata, 2, 0) == split_strata(strata, 2, 0) != split_strata(strata, 2, 1)
