"""`authorprof.evaluate` on data frames, paths and authors."""

import math

import pandas as pd
import polars as pl
import pytest

from authorprof import Author, AuthorprofError, evaluate
from authorprof.records import Profile

TRUTH = {
    "user": [1, 1, 2, 3, 4],
    "text": ["a", "b", "c", "d", "e"],
    "vegan": [1.0, 1.0, 0.0, 0.0, None],
    "age": [20, 20, 30, None, 50],
    "forum": ["x", "x", "x", "y", None],
}
RUN = {
    "author": [4, 3, 2, 1],
    "lang": ["en"] * 4,
    "vegan": [0, 1, 0, 1],
    "vegan_prob_0": [0.9, 0.4, 0.8, 0.3],
    "vegan_prob_1": [0.1, 0.6, 0.2, 0.7],
    "age": [52.0, 1.5, 28.0, 22.0],
}


@pytest.mark.parametrize("truth_type", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("run_type", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_id_and_score_as_their_files(tmp_path, truth_type, run_type):
    evaluation = evaluate(truth_type(TRUTH), run_type(RUN), by="forum", author_column="user")
    vegan, age = evaluation.languages["en"].traits.values()
    assert (vegan.value, vegan.authors, vegan.auc, age.value, age.authors) == (2 / 3, 3, 1, 2, 3)

    paths = tmp_path / "truth.csv", tmp_path / "run.csv"
    for columns, path in zip((TRUTH, RUN), paths, strict=True):
        pd.DataFrame(columns).to_csv(path, index=False)
    assert evaluation.to_dict() == evaluate(*paths, by=["forum"], author_column="user").to_dict()
    assert "en vegan forum y 1 1.000" in " ".join(str(evaluation).split())


def test_truth_may_be_a_list_of_paths(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    paths[0].write_text("author,vegan\n1,1\n")
    paths[1].write_text("author,vegan\n3,0\n")
    assert evaluate(paths, pd.DataFrame(RUN)).score == 0.5


def test_labels_select_the_traits():
    evaluation = evaluate(
        pl.DataFrame(TRUTH), pl.DataFrame(RUN), labels="age", author_column="user"
    )
    assert list(evaluation.languages["en"].traits) == ["age"]


def test_authors_are_scored_against_a_frame():
    authors = [Author(str(i), (), "en", labels={"Age": age}) for i, age in ((1, 20), (2, 30))]
    assert evaluate(authors, pd.DataFrame(RUN)).languages["en"].traits["age"].value == 2
    with pytest.raises(AuthorprofError, match="listed again"):
        evaluate([*authors, Author("1", (), "en", labels={"Age": 9})], pd.DataFrame(RUN))


def test_profiles_cannot_be_matched_with_a_frame():
    with pytest.raises(TypeError, match="no ids"):
        evaluate(pd.DataFrame(TRUTH), [Profile({"age": 20})] * 5)


def test_empty_column_is_wrong_for_every_author():
    run = pd.DataFrame(RUN)[["author", "vegan", "age"]]
    truth = pd.DataFrame(TRUTH).rename(columns={"user": "author"})
    assert evaluate(truth, run.assign(vegan=None)).languages["all"].traits["vegan"].value == 0
    age = evaluate(truth, run.assign(age=None)).languages["all"].traits["age"]
    assert age.value == pytest.approx(math.sqrt((30**2 + 20**2 + 30**2) / 3))
