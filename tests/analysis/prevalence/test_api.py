"""`authorprof.shares`."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from authorprof import AuthorprofError, predict_table, shares, train
from authorprof.evaluation.statistics import compute_wilson_interval
from tests.analysis.populations import (
    OFFICE_WORDS,
    draw_label_frame,
    make_authors,
    make_training_authors,
    to_posts_frame,
    train_gender_model,
    train_three_trait_model,
)
from tests.synthetic import make_synthetic_authors, write_pan_corpus


def estimate_shares(authors, **options):
    return shares(to_posts_frame(authors), **{"model": train_gender_model()} | options)


def estimate_from_labels(labels, column, **options):
    """Return the share of each class, given the labels of all authors of a small population."""
    authors = make_authors(len(labels), 0.5, 1)
    table = pd.DataFrame({"author": [author.id for author in authors], column: labels})
    return {row.label: row.share for row in estimate_shares(authors, labelled=table, **options)}


@pytest.mark.parametrize(("post_count", "max_width"), [(10, 0.22), (3, 0.45)])
@pytest.mark.parametrize("truth", [0.15, 0.85])
def test_model_errors_are_corrected_at_each_text_length(post_count, max_width, truth):
    authors = make_authors(1500, truth, 1, post_count)
    row = estimate_shares(authors)[0]
    predictions = predict_table(to_posts_frame(authors), model=train_gender_model())
    assert row.low < truth < row.high < row.low + max_width
    assert not row.low < (predictions.gender == "female").mean() < row.high
    assert (row.label, row.authors, row.basis) == ("female", 1500, "model")
    assert (row.estimator, row.model_worth) == ("adjusted count", None)


def test_authors_of_long_texts_do_not_dominate():
    row = estimate_shares(
        make_authors(1000, 1, 1, post_count=10) + make_authors(1000, 0, 2, post_count=2)
    )[0]
    assert row.low < 0.5 < row.high
    assert row.share == pytest.approx(0.5, abs=0.1)


def test_estimate_is_unbiased_with_a_skewed_prior():
    model = train(make_authors(1200, 0.15, 0, post_count=20))
    row = estimate_shares(make_authors(1000, 0.8, 1, post_count=20), model=model)[0]
    assert 0.6 < row.low < 0.8 < row.high


def test_domain_shift_widens_the_interval_and_a_sample_narrows_it():
    authors = make_authors(600, 0.2, 1, common_words=OFFICE_WORDS)
    without_sample = estimate_shares(authors)
    assert without_sample[0].high - without_sample[0].low > 0.5
    assert "--labelled" in str(without_sample)
    with_sample = estimate_shares(authors, labelled=draw_label_frame(authors, 100))
    row = with_sample[0]
    assert row.low < 0.2 < row.high < row.low + 0.17
    assert (row.labelled, row.authors, row.estimator) == (100, 600, "prediction-powered")
    assert row.effective_sample_size == pytest.approx(100 + row.model_worth)
    assert row.unfamiliarity == without_sample[0].unfamiliarity > 0.5
    assert f"+{row.model_worth:.0f} labelled" in str(with_sample)
    assert "--labelled" not in str(with_sample)


def test_texts_far_longer_than_the_training_texts_are_out_of_domain():
    assert estimate_shares(make_authors(20, 0.5, 1, post_count=200))[0].basis == "unfamiliar text"


@pytest.mark.parametrize("count", [1, 3])
def test_few_authors_give_a_wide_interval(count):
    row = estimate_shares(make_authors(count, 1, 1))[0]
    assert 0 <= row.low < 0.5 < 0.9 < row.high <= 1


def test_training_authors_get_less_correction_and_a_wider_interval():
    authors = make_training_authors()[500:]
    result = estimate_shares(authors)
    unrecognized = estimate_shares([replace(a, posts=[*a.posts, "."]) for a in authors])[0]
    assert result[0].share > unrecognized.share
    assert result[0].high - result[0].low > unrecognized.high - unrecognized.low
    assert "trained on 700 authors" in str(result)


def test_model_that_was_trained_on_the_sample_gets_no_weight():
    sample = make_training_authors()[560:660]
    labels = draw_label_frame(sample, 100)
    row = estimate_shares(sample + make_authors(500, 0.4, 1), labelled=labels)[0]
    assert (row.low, row.high) == pytest.approx(compute_wilson_interval(0.4, 100))
    assert (row.estimator, row.model_worth) == ("sample proportion", 0)


def test_model_without_confusion_matrices_gives_shares():
    profiler = train(make_training_authors())
    (group,) = profiler.model.head_groups
    arrays = {name: array for name, array in group.arrays.items() if "." not in name}
    model = type(profiler)(profiler.model._replace(head_groups=(group._replace(arrays=arrays),)))
    few, many = (
        estimate_shares(make_authors(800, share, 1), model=model)[0] for share in (0.1, 0.9)
    )
    assert few.low < 0.1 < few.share < 0.38 < 0.62 < many.share < 0.9 < many.high
    assert few.basis == "unfamiliar text"


def test_every_input_type_gives_the_same_shares(tmp_path):
    authors, model = make_synthetic_authors(30, seed=1), train_three_trait_model()
    expected = estimate_shares(authors, model=model)
    assert [row.trait for row in expected] == ["gender"] * 2 + ["variety"] * 3
    assert all(row.low < 1 / 3 < row.high for row in expected[2:])
    assert pl.DataFrame(expected)["share"].sum() == pytest.approx(2)
    assert shares(write_pan_corpus(tmp_path, authors), model=model) == expected
    with ProcessPoolExecutor(1) as executor:
        posts = pl.from_pandas(to_posts_frame(authors))
        assert shares(posts, model=model, executor=executor) == expected


def test_result_does_not_depend_on_the_batch_size(monkeypatch):
    authors = make_authors(60, 0.5, 1, common_words=OFFICE_WORDS)
    expected = estimate_shares(authors)[0]
    monkeypatch.setattr("authorprof.records.BATCH_CHARACTERS", 2000)
    assert vars(estimate_shares(authors)[0]) == pytest.approx(vars(expected))


def test_author_counts_in_each_group_with_its_posts():
    authors = make_authors(30, 0.5, 1)
    weeks = {"week 10": authors, "week 9": make_authors(20, 1, 1), None: authors[:2]}
    posts = pd.concat(to_posts_frame(members, week=week) for week, members in weeks.items())
    rows = shares(posts, by=["week"], model=train_gender_model())[::2]
    assert [(row.group, row.authors) for row in rows] == [
        ("week 9", 20),
        ("week 10", 30),
        (None, 2),
    ]
    assert rows[1].share == pytest.approx(estimate_shares(authors)[0].share)


def make_two_forums(first, second):
    return pd.concat([to_posts_frame(first, forum="a"), to_posts_frame(second, forum="b")])


def test_each_group_uses_only_its_labelled_authors():
    first, second = make_authors(200, 0, 1), make_authors(200, 0.5, 2)
    options = {"model": train_gender_model(), "labelled": draw_label_frame(first, 40)}
    result = shares(make_two_forums(first, second), by="forum", **options)
    labelled, _, unlabelled, _ = result
    assert (labelled.share, labelled.low, labelled.labelled) == (0, 0, 40)
    assert labelled.high == pytest.approx(0.088, abs=0.001)  # the Wilson interval for 0 of 40
    assert (unlabelled.basis, unlabelled.share) == ("model", estimate_shares(second)[0].share)
    assert "Each language and group has only its own" in str(result)


def test_group_without_labels_is_omitted_for_a_trait_that_the_model_lacks():
    first, second = make_authors(9, 0, 1), make_authors(9, 0.5, 2)
    labels = draw_label_frame(first, 4)[["author"]].assign(pet=["cat", "cat", "cat", "dog"])
    result = shares(
        make_two_forums(first, second), by="forum", labelled=labels, model=train_gender_model()
    )
    assert [(row.group, row.label, row.share) for row in result] == [
        ("a", "cat", 0.75),
        ("a", "dog", 0.25),
    ]
    assert "groups with no labelled author: b" in str(result)


def test_difference_of_sample_proportions_has_the_newcombe_interval():
    from statsmodels.stats.proportion import confint_proportions_2indep

    first, second = make_authors(8, 0.25, 1), make_authors(9, 0.75, 2)
    labels = draw_label_frame(first + second, 17)
    result = shares(
        make_two_forums(first, second), by="forum", labelled=labels, model=train_gender_model()
    )
    row = result.differences[0]
    assert (row.group, row.reference, row.label) == ("b", "a", "female")
    assert row.difference == pytest.approx(7 / 9 - 2 / 8)
    assert (row.low, row.high) == pytest.approx(confint_proportions_2indep(7, 9, 2, 8, "newcomb"))


def test_shared_authors_narrow_the_interval_of_a_difference():
    authors = make_authors(200, 0.5, 1)
    renamed = [replace(author, id=f"new {author.id}") for author in authors]
    widths = []
    for second in (authors[10:-10], renamed[10:-10]):
        labels = draw_label_frame(authors + renamed, 400)
        result = shares(
            make_two_forums(authors, second),
            by="forum",
            labelled=labels,
            model=train_gender_model(),
        )
        widths.append(result.differences[0].high - result.differences[0].low)
    assert widths[0] / widths[1] == pytest.approx(np.sqrt(20 / 380), rel=0.1)


@pytest.mark.parametrize(("group_count", "pair_count"), [(1, 0), (4, 6), (12, 11)])
def test_many_groups_are_compared_with_the_largest_only(group_count, pair_count):
    posts = to_posts_frame(make_authors(25, 0.5, 1, post_count=1))
    posts["forum"] = posts.index % group_count
    differences = shares(posts, by="forum", model=train_gender_model()).differences
    assert len(differences) == 2 * pair_count


def test_sample_of_the_most_female_looking_authors_is_refused():
    authors = make_authors(600, 0.5, 1)
    predictions = predict_table(to_posts_frame(authors), model=train_gender_model())
    selected_ids = predictions.nlargest(100, "gender_prob_female").author
    labels = draw_label_frame(authors, 600).merge(selected_ids)
    with pytest.raises(AuthorprofError, match="is not a random sample"):
        estimate_shares(authors, labelled=labels)


def test_labels_ignore_case_and_unmatched_ids_are_logged(caplog):
    labels = {"1-0": "Female", "1-1": " female", "1-2": "OTHER", "1-3": "NA", "1-4": "male"}
    table = pd.DataFrame([*labels.items(), ("gone", "male")], columns=["author", "Gender"])
    result = estimate_shares(make_authors(9, 0.5, 1), labelled=table)
    assert {row.label: row.share for row in result} == {"female": 0.5, "male": 0.25, "other": 0.25}
    assert "gone" in caplog.text


@pytest.mark.parametrize(
    ("column", "labels", "options", "expected"),
    [
        ("gender", "FMMM", {}, {"female": 0.25, "male": 0.75}),
        ("gender", "fmmm", {}, {"female": 0.25, "male": 0.75}),
        ("sex", ["Woman", "Man", "man", "M"], {}, {"female": 0.25, "male": 0.75}),
        (
            "Sex",
            ["Woman", "nonbinary"],
            {"trait": "sex"},
            {"female": 0.5, "male": 0, "nonbinary": 0.5},
        ),
        ("party", ["left", "right", "right", "right"], {}, {"left": 0.25, "right": 0.75}),
        ("smoker", [0, 0, 0, 1], {}, {"0": 0.75, "1": 0.25}),
        ("age", [19, 34.9, 35, 70], {"bins": 35}, {"<35": 0.5, "35+": 0.5}),
        (
            "age",
            [19, "25-34", "65+", 70],
            {"bins": [50, 25]},
            {"<25": 0.25, "25-49": 0.25, "50+": 0.5},
        ),
        ("age", ["18-24", "25-44", "25-44", "45+"], {}, {"18-24": 0.25, "25-44": 0.5, "45+": 0.25}),
        ("score", [0.1, 0.2, 0.5, -3], {"bins": 0.5}, {"<0.5": 0.75, "0.5+": 0.25}),
    ],
)
def test_sample_may_have_aliases_new_classes_and_numbers(column, labels, options, expected):
    assert estimate_from_labels(list(labels), column, **options) == expected


def test_ages_in_years_fall_into_the_default_groups():
    result = estimate_from_labels([15, 24, 25, 80], "age")
    assert result == {
        "18-24": 0.25,
        "25-34": 0.25,
        "35-49": 0,
        "50-64": 0,
        "65-xx": 0.25,
        "other": 0.25,
    }


def test_model_helps_with_a_trait_that_it_lacks():
    authors = make_authors(800, 0.3, 1, post_count=20)
    labels = draw_label_frame(authors, 100)
    labels["section"] = labels.pop("gender").map({"female": "strings", "male": "brass"})
    _, row = estimate_shares(authors, labelled=labels)
    assert (row.trait, row.label, row.estimator) == ("section", "strings", "prediction-powered")
    assert row.low < 0.3 < row.high
    assert row.model_worth > 20


def test_numeric_head_helps_with_binned_labels():
    authors = make_synthetic_authors(200, seed=1)
    labels = draw_label_frame(authors, 60)[["author", "height"]]
    options = {
        "labelled": labels,
        "bins": labels.height.median(),
        "model": train_three_trait_model(),
    }
    assert estimate_shares(authors, **options)[0].model_worth > 10


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"mood": ["glad"]}, {"trait": "gender"}, "no column of labels for gender"),
        ({"gender": [None]}, {}, "every cell of gender is empty"),
        ({"author": ["nobody"], "gender": ["male"]}, {}, "none of the authors"),
        ({"age": ["30-39"]}, {"bins": 35}, "'30-39' is not inside one of the bins <35, 35"),
        ({"author": ["1-0", "1-1"], "age": [30, "old"]}, {}, "the age 'old' is not inside"),
        ({"gender": ["male"]}, {"bins": 35}, "--bins needs numeric labels"),
        ({"age": [30]}, {"bins": "35"}, "bins='35' must be a finite number"),
        ({"gender": ["male"], "sampling_weight": [0]}, {}, "must be a positive number"),
        ({"gender": ["male"]}, {"by": ["lang", "text"]}, "must be the name of one column"),
    ],
)
def test_invalid_sample_or_option_is_refused(columns, options, message):
    table = pd.DataFrame({"author": ["1-0"]} | columns)
    with pytest.raises(AuthorprofError, match=message):
        estimate_shares(make_authors(5, 0.5, 1), labelled=table, **options)


def test_numeric_trait_with_many_values_needs_bins():
    with pytest.raises(AuthorprofError, match="income is a number, so it needs --bins"):
        estimate_from_labels(list(range(20)), "income", trait="income")


def test_notebook_display_escapes_group_names():
    posts = to_posts_frame(make_authors(9, 0.5, 1), forum="<b>")
    html = shares(posts, by="forum", model=train_gender_model())._repr_html_()
    assert "<table>" in html
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
