"""The public `cross_validate`: no held-out author, duplicate or setting inflates a score."""

import random
from dataclasses import replace

import numpy as np
import pandas
import pytest

from authorprof import Author, AuthorprofError, cross_validate
from authorprof.methods.fitting.learner import parse_settings
from authorprof.records import BatchPredictions, Corpus
from authorprof.training.crossval import list_candidates, select_nested_folds
from authorprof.training.dataset import Dataset
from authorprof.training.results import Fold, evaluate_folds
from tests.files import EXAMPLES
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors
from tests.training.helpers import (
    make_duplicate,
    make_imbalanced_authors,
    make_numbered_authors,
    make_posts,
    make_recurring_people,
)

AUTHORS = make_synthetic_authors(30)


def list_ids(predictions):
    return [author.id for author, _ in predictions]


def test_a_frame_is_scored_with_the_keywords_of_the_command():
    frame = pandas.read_csv(EXAMPLES / "posts.csv").rename(columns={"text": "body"})
    result = cross_validate(frame, "spi", labels="region", text_column="body", folds=3, L=500)
    assert list_ids(result.predictions) == sorted(set(frame["author"]))
    assert (len(result.fold_scores), result.settings["L"], result.errors) == (3, 500, [])
    correct = [a.labels["region"] == p.labels["region"] for a, p in result.predictions]
    assert result.score == pytest.approx(np.mean(correct))
    assert "spi, 3 folds" in str(result) and "fold 3" in result._repr_html_()


def test_random_labels_are_not_learned():
    authors = make_synthetic_authors(120)
    genders = random.Random(0).sample([author.labels["gender"] for author in authors], 120)
    shuffled = [replace(a, labels={"gender": g}) for a, g in zip(authors, genders, strict=True)]
    assert cross_validate(shuffled).score < 0.62


@pytest.mark.parametrize("variant", ["reordered", "extended", "overlapping"])
def test_duplicates_share_a_fold_and_are_counted(variant, caplog):
    rng = random.Random(0)
    authors = [
        Author(f"{index:02}", [*make_posts(rng, 6), "thanks"], "xx", labels={"x": rng.choice("ab")})
        for index in range(60)
    ]
    result = cross_validate(authors + [make_duplicate(a, variant) for a in authors], "spi")
    people = [{id_[:2] for id_ in list_ids(fold.predictions)} for fold in result.folds]
    assert sum(map(len, people)) == 60 and result.score < 0.7
    assert "120 authors are duplicates" in caplog.text


@pytest.mark.parametrize(("edition", "splits_people"), [(2015, False), (None, True)])
def test_the_people_of_pan_2015_share_a_fold(edition, splits_people):
    result = cross_validate(Corpus("corpus", make_recurring_people(), edition), "spi")
    people = [{id_[:-1] for id_ in list_ids(fold.predictions)} for fold in result.folds]
    assert (sum(map(len, people)) > 40) == splits_people


def test_related_authors_are_left_out_of_a_test(caplog):
    people = make_recurring_people()
    duplicate = replace(make_duplicate(people[0], "overlapping"), labels={"gender": "female"})
    test = Corpus("test", [*people[1::2], duplicate], 2015)
    result = cross_validate(Corpus("corpus", people[:40:2], 2015), "spi", test=test)
    assert list_ids(result.predictions) == [f"{person}b" for person in range(20, 40)]
    assert "left out 21 authors with the text or group of a training author" in caplog.text


def test_a_test_corpus_that_also_numbers_its_authors_is_scored_in_full():
    result = cross_validate(make_numbered_authors(20, 0), "spi", test=make_numbered_authors(30, 1))
    assert len(result.predictions) == 30


def test_equal_row_numbers_do_not_exclude_test_authors():
    training, test = (
        pandas.DataFrame({"text": a.posts[0][:40], "gender": a.labels["gender"]} for a in authors)
        for authors in (AUTHORS[:20], AUTHORS[20:])
    )
    options = {"labels": "gender", "author_column": None, "lang": "en"}
    assert len(cross_validate(training, "spi", test=test, **options).predictions) == 10


def test_a_left_out_corpus_and_its_duplicates_are_not_in_the_training_text(monkeypatch):
    ids_by_fit, fit_model = [], Dataset.fit_model

    def record_ids(dataset, learner, training_sets):
        ids_by_fit.append(set(learner.texts.author_ids))
        return fit_model(dataset, learner, training_sets)

    monkeypatch.setattr(Dataset, "fit_model", record_ids)
    first, second = AUTHORS[:12], [*AUTHORS[12:], make_duplicate(AUTHORS[0], "extended")]
    corpora = [Corpus("first", first), Corpus("second", second)]
    result = cross_validate(corpora, "spi", leave_corpus_out=True)
    assert result.fold_names == ["first", "second"]
    assert [len(fold.predictions) for fold in result.folds] == [12, 19]
    assert ids_by_fit == [{a.id for a in AUTHORS[12:]}, {a.id for a in AUTHORS[1:12]}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"leave_corpus_out": True}, "en has only authors"),
        ({"folds": 1}, "folds must be at least 2, not 1"),
        ({"folds": 31}, r"folds=31 exceeds the number of authors \(30\)"),
        ({"grid": {"L": 5}}, "must be a list"),
        ({"grid": {"L": [5, 0]}, "trials": 1}, "L must be at least 1"),
        ({"trials": 0}, "trials must be at least 1"),
    ],
)
def test_invalid_options_are_named(options, message):
    with pytest.raises(AuthorprofError, match=message):
        cross_validate(AUTHORS, "spi", **options)


def test_trials_are_distinct_grid_points_and_follow_the_seed():
    def sample_lengths(trials, seed):
        candidates = list_candidates(parse_settings("spi", {}), {"L": range(1, 21)}, trials, seed)
        return sorted(settings.L for settings in candidates)

    assert sample_lengths(None, 0) == sample_lengths(99, 0) == list(range(1, 21))
    assert sample_lengths(5, 0) == sample_lengths(5, 0) != sample_lengths(5, 1)
    assert len(set(sample_lengths(5, 0))) == 5


def test_the_best_candidate_is_tested():
    test = make_synthetic_authors(12, seed=1)
    result = cross_validate(AUTHORS, "spi", grid={"L": [1, 150]}, folds=2, test=test)
    assert result.settings["L"] == 150
    assert list_ids(result.predictions) == [author.id for author in test]


def test_a_candidate_that_wins_by_chance_does_not_raise_the_reported_score():
    def make_fold(author, label_index):
        predictions = BatchPredictions(
            ids=[author.id],
            lang="en",
            post_counts=np.ones(1, int),
            has_prediction=np.ones(1, bool),
            classes={"gender": ("female", "male")},
            values={"gender": np.eye(2)[[label_index]]},
            label_indices={"gender": np.array([label_index])},
        )
        return Fold("", [([replace(author, labels={"gender": "female"})], predictions)])

    candidates = [[make_fold(AUTHORS[0], i), make_fold(AUTHORS[1], 1 - i)] for i in (0, 1)]
    assert evaluate_folds(candidates[0], None).score == 0.5
    assert evaluate_folds(select_nested_folds(candidates, None), None).score == 0


@pytest.mark.parametrize("test", [None, make_imbalanced_authors(1, 30, 0)], ids=["folds", "test"])
def test_balancing_takes_effect_in_folds_and_in_a_test(test):
    def count_recalled(balanced):
        settings = SMALL_SETTINGS["de-svm"] | {"balanced": balanced}
        authors = make_imbalanced_authors(0, 30, 270)
        result = cross_validate(authors, "de-svm", folds=3, test=test, **settings)
        return sum(a.labels == p.labels == {"gender": "female"} for a, p in result.predictions)

    assert count_recalled(True) > count_recalled(False) + 5
