"""Aliases of traits and labels, numeric ranges, and the rule for id columns."""

import math
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof.labels import (
    AGE_GROUPS,
    is_id_or_free_text,
    make_bin_labels,
    match_labels,
    match_trait,
    match_traits,
    merge_aliases,
    normalize_label,
    parse_range,
)


@pytest.mark.parametrize(
    ("name", "candidates", "expected"),
    [
        ("gender", ["id", "Sex"], "Sex"),
        ("gender", ["sex", "Gender"], "Gender"),
        ("Sex", ["gender", "sex", "Sex"], "Sex"),
        ("Age Group", ["gender", "age"], "age"),
        ("variety", ["gender", "country"], None),
    ],
)
def test_match_trait_prefers_the_closest_spelling(name, candidates, expected):
    assert match_trait(name, candidates) == expected


def test_match_traits_uses_each_candidate_once():
    matches = match_traits(["age_group", "Age", "sex", "id"], ["age", "gender"])
    assert matches == {"Age": "age", "sex": "gender"}


@pytest.mark.parametrize(
    ("trait", "label", "expected"),
    [
        ("Sex", " Woman ", "female"),
        ("gender", "M", "male"),
        ("gender", "Non-binary", "non-binary"),
        ("variety", "U.S.A.", "united states"),
        ("variety", "en-GB", "great britain"),
        ("country", "New_Zealand", "new zealand"),
        ("age", "65+", "65-xx"),
        ("age_band", "18 \N{EN DASH} 24 years old", "18-24"),
        ("age", "XX-XX", "xx-xx"),
        ("grade", "F", "f"),
        ("vegan", 1.0, "1"),
    ],
)
def test_normalize_label_returns_the_pan_spelling(trait, label, expected):
    assert normalize_label(trait, label) == expected


def test_match_labels_returns_the_spelling_of_the_target():
    matches = match_labels("sex", ["woman", "male", "other"], ["F", "M"])
    assert matches == {"woman": "F", "male": "M"}


def test_identical_label_takes_precedence_over_case_variant():
    assert match_labels("grade", ["a", "A", "b"], ["A", "a", "B"]) == {"a": "a", "A": "A", "b": "B"}


def test_m_beside_h_is_not_male():
    assert match_labels("gender", ["H", "M"], ["female", "male"]) == {}
    assert match_labels("gender", ["female", "male"], ["H", "M"]) == {}


def test_aliases_apply_only_to_their_trait():
    assert match_labels("grade", ["W"], ["F"]) == {}
    assert merge_aliases("state", {"CA": 2, "Canada": 1}) == {"CA": "CA", "Canada": "Canada"}


def test_years_match_the_age_group_that_contains_them():
    matches = match_labels("age", [17.0, 18.0, 24.9, "25", 64.0, 99.0, math.nan], AGE_GROUPS)
    assert matches == {18: "18-24", 24.9: "18-24", "25": "25-34", 64: "50-64", 99: "65-xx"}


def test_age_group_matches_only_a_range_that_contains_all_of_it():
    matches = match_labels("age", AGE_GROUPS, ["under 30", "30-49", "50 or older"])
    assert matches == {"18-24": "under 30", "35-49": "30-49"} | dict.fromkeys(
        ["50-64", "65-xx"], "50 or older"
    )


def test_shared_end_belongs_to_the_later_range():
    assert match_labels("income", [20.0], ["20-30", "10-20"]) == {20: "20-30"}


@pytest.mark.parametrize("label", ["red", "27", "2019-03", "xx-xx", ""])
def test_other_text_is_not_a_range(label):
    assert parse_range(label) is None


def test_merge_aliases_keeps_the_most_frequent_spelling():
    spellings = merge_aliases("gender", {"F": 5, "woman": 2, "Male": 3, "male": 1, "other": 1})
    assert spellings == {"F": "F", "woman": "F", "Male": "Male", "male": "Male", "other": "other"}


def test_bin_labels_for_ages():
    assert make_bin_labels([25, 35]) == ["<25", "25-34", "35+"]


QUARTERS = st.integers(-40, 400).map(lambda count: count / 4)


@given(st.lists(QUARTERS, min_size=1, max_size=4, unique=True).map(sorted), QUARTERS)
def test_number_matches_the_bin_that_bisection_gives(cut_points, value):
    labels = make_bin_labels(cut_points)
    assert match_labels("age", [value], labels) == {value: labels[bisect_right(cut_points, value)]}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("abcdefg", False),
        ("abcdefgh", True),
        ("abcdefgh" * 2, False),
        (map(float, range(99)), False),
    ],
)
def test_id_column_has_many_classes_with_under_two_authors_each(labels, expected):
    assert is_id_or_free_text(labels) == expected
