"""How labels are compared: missing values, aliases, age groups and class scores."""

import math

import numpy as np
import pandas as pd
import pytest

from authorprof import Author, AuthorprofError, evaluate
from authorprof.evaluation import scoring
from authorprof.records import Profile
from tests.evaluation.helpers import score_columns


def test_missing_label_is_left_out_and_missing_prediction_is_wrong():
    team, town = (["a", "a", None, "b"], ["A", None, "a", "a"]), ("xxxx", "xxxx")
    height = [1, 2, 5, None], [1, None, 5, 9]
    language = score_columns(team=team, town=town, height=height).languages["en"]
    assert (language.traits["team"].value, language.traits["team"].authors) == (1 / 3, 3)
    assert language.traits["team"].confusion == {
        "a": {"a": 1, "b": 0, "": 1},
        "b": {"a": 1, "b": 0, "": 0},
    }
    assert (language.joint.value, language.joint.authors) == (1 / 3, 3)
    assert language.traits["height"].value == pytest.approx(np.sqrt(3**2 / 3))
    assert [metric.unanswered for metric in language.traits.values()] == [1, 0, 1]


def test_nan_is_not_a_label():
    authors = [Author("", (), labels={"team": label}) for label in ("a", math.nan, None)]
    assert evaluate(authors, [Profile({"team": "a"})] * 3).score == 1


def test_letter_case_counts_if_the_truth_distinguishes_labels_by_it():
    assert score_columns(grade=("AAaa", "Aaaa")).score == 0.75


@pytest.mark.parametrize(
    ("trait", "truth", "predicted", "expected_labels"),
    [
        ("gender", ["Woman", "man"], ["female", "male"], ["Woman", "man"]),
        ("gender", ["female", "male"], ["F", "M"], ["female", "male"]),
        ("gender", ["F", "F", "woman"], ["female"] * 3, ["F"]),
        ("variety", ["UK", "USA"], ["great britain", "united states"], ["UK", "USA"]),
        ("age", ["18 to 24", "65+"], ["18-24", "65-xx"], ["18 to 24", "65+"]),
        ("age", [19, 24, 70], ["18-24", "18-24", "65-xx"], ["18-24", "65-xx"]),
        ("age", ["18-24", "65+"], [24.7, 80.1], ["18-24", "65+"]),
        ("age", ["<35", "35+", "35+"], ["25-34", "35-49", "65-xx"], ["35+", "<35"]),
        ("age", ["18-24", "50-64", "65-xx"], ["18-24", "50-xx", "50-xx"], ["18-24", "50-xx"]),
        ("children", ["1", "3+"], ["1", "3+"], ["1", "3+"]),
    ],
)
def test_equivalent_labels_are_correct(trait, truth, predicted, expected_labels):
    metric = score_columns(**{trait: (truth, predicted)}).languages["en"].traits[trait]
    assert (metric.value, metric.labels) == (1, expected_labels)


def test_years_outside_every_predicted_group_are_pooled_and_wrong():
    evaluation = score_columns(age=([15, 17, 20, 30], ["18-24"] * 4))
    confusion = evaluation.languages["en"].traits["age"].confusion
    assert {label: row["18-24"] for label, row in confusion.items()} == {
        "<18": 2,
        "18-24": 1,
        "25+": 1,
    }
    assert evaluation.score == 0.25


def test_probabilities_of_narrow_groups_are_summed_into_the_true_group():
    authors = [Author("", (), labels={"age": "<35"})]
    profile = Profile({"age": "25-34"}, {"age": {"18-24": 0.3, "25-34": 0.5, "35-49": 0.2}})
    [calibration_bin] = evaluate(authors, [profile]).languages["all"].traits["age"].calibration
    assert calibration_bin == (pytest.approx(0.8), 1, 1)


def test_trait_alias_is_scored_under_the_predicted_name():
    evaluation = evaluate([Author("", (), labels={"Sex": "F"})], [Profile({"gender": "female"})])
    assert evaluation.languages["all"].traits["gender"].value == 1


def test_text_prediction_for_a_true_number_is_refused():
    with pytest.raises(AuthorprofError, match="'height' is a number in the truth"):
        score_columns(height=([170], ["tall"]))


def test_too_many_classes_are_refused(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_CLASS_COUNT", 3)
    with pytest.raises(AuthorprofError, match=r"'team' has 4 distinct .* the limit is 3"):
        score_columns(team=("ab", "cd"))


def test_score_columns_of_a_table_give_an_auc(evaluate_tables):
    run = "author,team,team_score_a,team_score_b\n1,a,3,1\n2,a,9,8\n"
    record = evaluate_tables("author,team\n1,a\n2,b\n", run)
    assert record["languages"]["all"]["traits"]["team"]["auc"] == 1


@pytest.mark.parametrize("separator", [".", "_", " "])
def test_header_with_changed_punctuation_keeps_its_probabilities(separator):
    ages = ["18-24", "25-34", "35-49"]
    truth = pd.DataFrame({"author": [1, 2, 3], "age": ages})
    columns = {f"age_prob_{x.replace('-', separator)}": (truth.age == x) * 0.7 + 0.1 for x in ages}
    metric = evaluate(truth, truth.assign(**columns)).languages["all"].traits["age"]
    assert (metric.auc, metric.calibration_error) == (1, pytest.approx(0.2))
