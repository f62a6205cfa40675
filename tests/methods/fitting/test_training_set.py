"""Sample weights, and the people and groups of a training set."""

import numpy as np
import pytest

from authorprof.methods.fitting.training_set import AuthorTexts, TrainingSet

# A large corpus in which a tenth are women, and a small one in which half are.
DOMAINS = np.array(["large"] * 400 + ["small"] * 100)
GENDERS = np.array(["female"] * 40 + ["male"] * 360 + ["female", "male"] * 50)
TEXTS = AuthorTexts([b"text\n"] * 500, domains=DOMAINS.tolist())


def build_set(*args, indices=range(500)):
    return TrainingSet.from_labels(TEXTS, indices, {"gender": GENDERS[indices].tolist()}, *args)


def sum_weights(training_set):
    """Return the fraction of the total weight by domain (rows) and gender (columns)."""
    totals = np.zeros((2, 2))
    np.add.at(totals, (training_set.domain_ids, *training_set.targets), training_set.sample_weight)
    return totals / len(training_set.indices)


@pytest.mark.parametrize(
    ("weighting", "female_prior"), [("corpus", 0.1 * 2 / 3 + 0.5 / 3), ("balanced", 0.5)]
)
def test_a_corpus_weighs_the_root_of_its_size_and_has_the_common_prior(weighting, female_prior):
    training_set, prior = build_set(weighting), [female_prior, 1 - female_prior]
    assert sum_weights(training_set) == pytest.approx(np.outer([2 / 3, 1 / 3], prior))
    assert training_set.traits[0].prior == pytest.approx(prior)


def test_a_domain_weight_multiplies_the_weight_of_its_corpus():
    assert sum_weights(build_set("corpus", {"small": 2})).sum(axis=1) == pytest.approx([0.5, 0.5])


def test_weights_are_equal_for_one_corpus_or_uniform_weighting():
    assert set(build_set("uniform").sample_weight) == {1}
    assert set(build_set("corpus", indices=range(400)).sample_weight) == {1}


def test_corpora_with_one_class_each_keep_their_classes():
    training_set = build_set("balanced", indices=[*range(40, 400), *range(400, 500, 2)])
    assert sum_weights(training_set) == pytest.approx(np.array([[0, 0.5], [0.5, 0]]))


def test_groups_join_duplicates_and_keys_but_only_duplicates_are_one_person():
    long_text = b"a sentence that is long enough not to be written twice by chance alone\n"
    texts = AuthorTexts([b"hi\n", long_text, long_text, b"hi\n", b"oh\n"], group_keys="xyxzy")
    assert texts.person_ids.tolist() == [0, 1, 1, 2, 3]
    assert texts.group_ids.tolist() == [0, 0, 0, 1, 0]
    labels = {"height": [1.0, 2.0, 3.0, 4.0]}
    assert TrainingSet.from_labels(texts, range(1, 5), labels).group_ids.tolist() == [0, 0, 1, 0]
    ungrouped = TrainingSet.from_labels(texts, range(1, 5), labels, group_authors=False)
    assert ungrouped.group_ids.tolist() == [0, 1, 2, 3]
