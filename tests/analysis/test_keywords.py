"""`find_keywords`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from authorprof import AuthorprofError, find_keywords
from tests.analysis.populations import insert_term, make_keyword_frame
from tests.synthetic import make_synthetic_authors, write_pan_corpus

POSTS = make_keyword_frame()
IS_RED = (POSTS.team == "red").to_numpy()


def list_terms(posts, label="team", **options):
    return [(row.term, row.label) for row in find_keywords(posts, label, **options)]


def test_no_significant_term_is_a_result():
    result = find_keywords(POSTS, "team")
    assert result == []
    assert "team = red: no significant term" in str(result)


def test_term_in_10_percent_of_one_class_and_2_percent_of_the_other_is_found():
    posts = make_keyword_frame(1500)
    posts = insert_term(posts, "🍕", np.where(posts.team == "red", 0.1, 0.02))
    row = next(row for row in find_keywords(posts, "team") if row.term == "🍕")
    assert (row.label, row.authors) == ("red", posts.text.str.contains("🍕").sum())
    assert row.low < 0.168 < row.high  # the correlation in the population
    assert row.p_value < 0.001


def test_top_limits_each_class_to_its_largest_effects():
    posts = insert_term(insert_term(POSTS, "tea", 0.7 * ~IS_RED), "ice cream", 0.6 * IS_RED)
    posts = insert_term(posts, "pizza", 0.9 * IS_RED, seed=2)
    assert ("ice cream", "red") in list_terms(posts)
    result = find_keywords(pl.from_pandas(posts), "team", top=1)
    assert pl.DataFrame(result)["term"].to_list() == ["tea", "pizza"]
    assert "(1 shown)" in result._repr_html_()


def test_prolific_authors_make_no_finding():
    posts = insert_term(POSTS, "spam", 0.05)
    posts.loc[[1, 3], "text"] += " spam" * 5000
    assert list_terms(posts) == []


def test_person_under_many_ids_counts_once():
    copies = pd.concat([POSTS[1:2].assign(author=f"copy{index}") for index in range(30)])
    result = find_keywords(pd.concat([POSTS, copies.assign(text=copies.text + " secret")]), "team")
    assert result == []
    assert "Left out 30 authors with much of the text of another author." in result.format_notes()


def test_text_length_is_adjusted_for():
    extra_posts = make_keyword_frame(seed=1)[IS_RED]
    assert list_terms(pd.concat([POSTS, extra_posts])) == []


@pytest.mark.parametrize("control", ["forum", "code", "code:category", ["forum", "code"]])
def test_terms_of_a_confounder_vanish_under_control(control):
    rng = np.random.default_rng(2)
    is_cooking = rng.random(len(POSTS)) < np.where(IS_RED, 0.85, 0.15)
    posts = POSTS.assign(forum=np.where(is_cooking, "cooking", "cars"))
    posts["code"] = 10 * is_cooking + rng.integers(3, size=len(posts))
    posts = insert_term(
        insert_term(posts, "oven", 0.6 * is_cooking), "crimson", 0.6 * IS_RED, seed=3
    )
    assert ("oven", "red") in list_terms(posts)
    terms = list_terms(posts, control=control)
    assert ("crimson", "red") in terms
    assert ("oven", "red") not in terms


def test_numeric_label_gives_signed_effects_whatever_its_outliers():
    ages = np.random.default_rng(2).integers(18, 80, len(POSTS))
    posts = insert_term(
        insert_term(POSTS, "pension", 0.5 * (ages > 60)), "exam", 0.5 * (ages < 30), seed=3
    )
    ages[ages.argmax()] = 10**6
    rows = {row.term: row for row in find_keywords(posts.assign(age=ages), "age")}
    assert (rows["pension"].label, rows["exam"].label) == ("high", "low")
    assert rows["exam"].low < rows["exam"].effect < rows["exam"].high < 0 < rows["pension"].low


def test_labels_and_controls_may_be_in_a_second_table():
    posts = insert_term(POSTS, "pizza", 0.5 * IS_RED).assign(forum=np.arange(len(POSTS)) % 3)
    posts.loc[:4, "forum"] = None
    expected = find_keywords(posts, "team", control="forum")
    assert "Left out 5 authors with no value of forum." in expected.format_notes()
    for moved in (["team"], ["team", "forum"]):
        options = {"labelled": posts[["author", *moved]], "control": "forum"}
        assert find_keywords(posts.drop(columns=moved), "team", **options) == expected != []


def test_pan_truth_gives_the_label_and_the_control(tmp_path):
    result = find_keywords(
        write_pan_corpus(tmp_path, make_synthetic_authors(90)), "sex", control="variety"
    )
    assert {row.label for row in result} == {"female", "male"}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"team": "red"}, {}, "'team' must vary"),
        ({"team": POSTS.author}, {}, "is an id or free text"),
        ({"name": POSTS.author}, {"control": "name"}, "'name' has 400 categories"),
        ({"copy": POSTS.team}, {"control": "copy"}, "determine the label"),
        ({}, {"control": "team"}, "both the label and a control"),
        ({}, {"control": "forum"}, "no column 'forum'"),
        ({}, {"top": 0}, "top=0 must be a positive integer"),
        ({"team_prob_red": 0.5}, {}, "holds predictions"),
        ({"Team_score_red": 0.5}, {}, "holds predictions"),
        (
            {},
            {"labelled": POSTS[["author", "team"]].assign(team_prob_red=0.5)},
            "holds predictions",
        ),
    ],
)
def test_invalid_input_is_refused(columns, options, message):
    with pytest.raises(AuthorprofError, match=message):
        find_keywords(POSTS.assign(**columns), "team", **options)
