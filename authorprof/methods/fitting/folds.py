"""Splits authors into stratified folds that keep each group of related authors together."""

import warnings
from collections import Counter
from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike

from authorprof.errors import AuthorprofError
from authorprof.records import Author

Split = tuple[Sequence[int], Sequence[int]]
"""The indices of the training authors, and those of the test authors."""

_MIN_GROUPS_PER_AUTHOR = 0.95
"""From this ratio on, stratifying the groups by their first author also stratifies the authors."""

_WARNING_FILTER_LOCK = Lock()  # traits are fitted in threads, which share the warning filters


def split_authors(
    authors: Sequence[Author], fold_count: int, seed: int, group_ids: ArrayLike | None = None
) -> list[Split]:
    """Return `split_strata` with each combination of class labels as a stratum."""
    strata = [
        repr(sorted(item for item in author.labels.items() if isinstance(item[1], str)))
        for author in authors
    ]
    return split_strata(strata, fold_count, seed, group_ids)


def split_strata(
    strata: ArrayLike, fold_count: int, seed: int, group_ids: ArrayLike | None = None
) -> list[Split]:
    """Return `fold_count` splits that spread each stratum evenly, and never split a group.

    `strata` and `group_ids` have the shape (n_authors,). By default, no authors are related.
    """
    # Imported here, because SPI trains without scikit-learn, whose import takes a second.
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

    strata = np.asarray(strata)
    group_ids = np.arange(len(strata)) if group_ids is None else np.asarray(group_ids)
    first_members = np.sort(np.unique(group_ids, return_index=True)[1])
    if len(first_members) < fold_count:
        unit = "authors" if len(first_members) == len(strata) else "author groups"
        raise AuthorprofError(
            f"folds={fold_count} exceeds the number of {unit} ({len(first_members)})"
        )
    # StratifiedGroupKFold loops over the groups in Python, which is slow for thousands of them.
    if len(first_members) >= _MIN_GROUPS_PER_AUTHOR * len(strata):
        members, groups = first_members, None
        splitter = StratifiedKFold(fold_count, shuffle=True, random_state=seed)
    else:
        members, groups = np.arange(len(strata)), group_ids
        splitter = StratifiedGroupKFold(fold_count, shuffle=True, random_state=seed)
    member_strata = strata[members]
    if max(Counter(member_strata.tolist()).values()) < fold_count:
        member_strata = np.zeros(len(members), int)  # the splitters refuse such small strata
    with _WARNING_FILTER_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        tests = [members[test] for _, test in splitter.split(members, member_strata, groups)]
    if not all(map(len, tests)):  # a few large groups can leave a stratified fold empty
        tests = [test for _, test in GroupKFold(fold_count).split(strata, groups=group_ids)]
    masks = [np.isin(group_ids, group_ids[test]) for test in tests]
    return [(np.flatnonzero(~mask).tolist(), np.flatnonzero(mask).tolist()) for mask in masks]
