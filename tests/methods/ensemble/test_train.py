"""Training the ensemble on one corpus."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from authorprof import train
from authorprof.methods.ensemble.head_training import HeadTrainer
from authorprof.methods.ensemble.targets import TargetEncoding
from authorprof.methods.fitting.vectors import WordVectors
from authorprof.text.hashing import hash_strings
from authorprof.training.train import Trainer
from tests.files import read_directory
from tests.methods.ensemble.corpora import (
    DEGENERATE_CORPORA,
    TEAMS,
    assert_explanation_adds_up,
    assert_valid_predictions,
    compute_accuracy,
    compute_confidence,
    make_author,
    make_fan,
    make_word,
    predict_profiles,
)
from tests.synthetic import make_synthetic_authors

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def fan_model():
    return train([make_fan(index) for index in range(300)])


def test_stack_follows_the_only_informative_learner():
    """Each author has a word that no other fan uses, and only its vector reveals their team."""
    rng = random.Random(0)
    rare_words = [make_word(index, 4) for index in range(900)]
    authors = [
        make_author(
            i, [*(make_word(rng.randrange(80)) for _ in range(30)), word], team=TEAMS[i % 2]
        )
        for i, word in enumerate(rare_words)
    ]
    # A word is stored only if enough people use it.
    others = [
        make_author(f"-{i}", [" ".join(rng.sample(rare_words, 900))], other=i) for i in range(5)
    ]
    hashes = hash_strings(rare_words)
    order = np.argsort(hashes)
    profiler = train(
        authors[:600] + others, vectors=WordVectors(hashes[order], np.eye(2)[order % 2])
    )
    assert compute_accuracy(profiler, authors[600:]) > 0.97


@pytest.mark.parametrize("post_count", [1, 4, 20])
def test_confidence_matches_accuracy_at_each_length(fan_model, post_count):
    test_authors = [make_fan(index, post_count, seed=1) for index in range(600)]
    confidence = compute_confidence(fan_model, test_authors)
    assert confidence == pytest.approx(compute_accuracy(fan_model, test_authors), abs=0.06)
    assert (confidence > 0.8) == (post_count == 20)


def test_random_labels_get_their_prior_probability():
    rng = random.Random(0)
    authors = [replace(make_fan(i), labels={"team": TEAMS[rng.random() < 0.7]}) for i in range(400)]
    profiles = predict_profiles(train(authors[:300]), authors[300:])
    probabilities = [profile.probabilities["team"]["red"] for profile in profiles]
    assert np.mean(probabilities) == pytest.approx(0.7, abs=0.07)
    assert np.std(probabilities) < 0.1


def test_duplicate_authors_do_not_cause_overconfidence():
    rng = random.Random(0)
    people = [replace(make_fan(i), labels={"team": rng.choice(TEAMS)}) for i in range(100)]
    duplicates = [replace(each, id=f"{each.id}-{i}") for each in people[:50] for i in range(3)]
    assert compute_confidence(train(duplicates), people[50:]) < 0.75


def test_explanation_adds_up_to_the_log_odds(fan_model):
    assert_explanation_adds_up(fan_model, make_fan(1, neutral_words=range(6, 66)).posts, "team")


def test_age_groups_are_learned_in_numeric_order():
    groups = ("5-9", "10-17", "18-24", "25-99", "100+")

    def make_aged_author(index):
        rng, rank = random.Random(index), index % 5
        words = rng.choices(["young", "old", "the", "a"], [4 - rank, rank, 2, 2], k=60)
        posts = [f"{make_word(position)} {word}" for position, word in enumerate(words)]
        return make_author(index, posts, age=groups[rank])

    profiler = train([make_aged_author(index) for index in range(200)])
    test_authors = [make_aged_author(index) for index in range(1000, 1100)]
    assert compute_accuracy(profiler, test_authors, "age") > 0.85
    for profile in predict_profiles(profiler, test_authors):
        values = [profile.probabilities["age"][group] for group in groups]
        peak = np.argmax(values)
        assert values == sorted(values[:peak]) + sorted(values[peak:], reverse=True)


def test_number_is_predicted_on_the_original_scale():
    profiler = train(make_synthetic_authors(48, lang="xx"))
    test_authors = make_synthetic_authors(20, 1, "xx")
    heights = [profile.labels["height"] for profile in predict_profiles(profiler, test_authors)]
    assert heights == pytest.approx([author.labels["height"] for author in test_authors], abs=6)


def test_model_is_independent_of_jobs(tmp_path):
    for jobs in (1, 3):
        train(make_synthetic_authors(48), jobs=jobs).save(tmp_path / str(jobs))
    assert read_directory(tmp_path / "1") == read_directory(tmp_path / "3")


@pytest.mark.parametrize("lang", ["xx", "it"], ids=["no vectors", "vectors"])
@pytest.mark.parametrize("name", DEGENERATE_CORPORA)
def test_degenerate_corpus_gives_a_valid_model(name, lang):
    authors = [replace(author, lang=lang) for author in DEGENERATE_CORPORA[name]]
    profiler = train(authors, person="group")
    assert_valid_predictions(profiler, [*authors, ["?"], ["never seen"], make_fan(0, 300).posts])
    assert math.isfinite(profiler.explain([make_word(0)]).score)


def test_related_authors_share_an_inner_fold():
    authors = make_synthetic_authors(24, lang="xx")
    related = [replace(author, extra={"home": str(i // 3)}) for i, author in enumerate(authors)]
    trainer = Trainer(group="home")
    (dataset,) = trainer.build_datasets(trainer.loader.load_corpora(related))
    (training_set,) = dataset.build_training_sets()
    inputs = trainer.create_learner(dataset, trainer.settings).inputs
    encoding = TargetEncoding.from_trait(training_set.traits[0], training_set.targets[0])
    folds = (
        HeadTrainer(inputs, training_set, trainer.settings)
        .build_cross_validation_data(encoding)
        .folds
    )
    assert len(set(folds)) > 1
    assert (folds == folds[::3].repeat(3)).all()


def test_c_changes_the_model():
    authors = make_synthetic_authors(24, lang="xx")
    first, second = (train(authors, C=c).predict([["violin"]])[0] for c in (0.01, 100))
    assert first.probabilities != second.probabilities


def test_feature_types_setting_selects_the_features():
    profiler = train(make_synthetic_authors(24, lang="xx"), feature_types="ending+word")
    assert profiler.model.feature_types == ("word", "ending")


@pytest.mark.parametrize("start", [None, "bundled"])
def test_rare_word_with_a_bundled_vector_learns_nothing_from_its_author(start):
    """The model stores the public word, but its weight must not reveal the one author's label."""

    def compute_weight(author_index):
        authors = [
            replace(a, labels={"gender": a.labels["gender"]}) for a in make_synthetic_authors(40)
        ]
        author = authors[author_index]
        authors[author_index] = replace(author, posts=[*author.posts, "hospital"])
        explanation = train(authors, start=start).explain(["violin orchard hospital"], "gender")
        weights = {(each.text, each.kind): each.value for each in explanation.contributions}
        return weights["hospital", "word"] / weights["violin", "word"]

    assert compute_weight(0) == pytest.approx(compute_weight(1), abs=0.03)
