"""DE+SVM against the paper's formula and scikit-learn's SVMs."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from authorprof import Author, AuthorprofError, train
from authorprof.methods.de_svm.model import DeSvmHeads, DocumentEmbedder, QuadraticForms
from authorprof.text.hashing import hash_strings
from authorprof.text.tokens import Tokens
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors
from tests.text.helpers import normalize_posts

TRAINING_AUTHORS, TEST_AUTHORS = make_synthetic_authors(36), make_synthetic_authors(18, seed=1)
PAPER_SETTINGS = {"C": 10, "degree": 2, "gamma": 1, "coef0": 0}


def train_de_svm(authors=TRAINING_AUTHORS, pos=False, **settings):
    return train(authors, "de-svm", pos=pos, **SMALL_SETTINGS["de-svm"], **settings)


def compute_embeddings(model, authors):
    embedder = DocumentEmbedder.from_arrays(model.arrays)
    counts = embedder.count_tokens(Tokens([normalize_posts(author.posts) for author in authors]))
    return embedder.compute_embeddings(counts, model.head_groups[0].arrays["idf"]).astype(float)


def test_embedding_is_the_papers_weighted_average():
    model = train_de_svm(pos=True).model
    embedder = DocumentEmbedder.from_arrays(model.arrays)
    vectors = dict(zip(embedder.hashes, embedder.quantized_vectors * embedder.scales, strict=True))

    def group_tag_vectors(author):
        tokens, vectors_by_word = Tokens([normalize_posts(author.posts)]), defaultdict(list)
        for word, tag in zip(tokens.hashes, embedder.tags.tagger.tag_tokens(tokens), strict=True):
            vectors_by_word[word].append(embedder.tags.vectors[tag])
        return vectors_by_word

    author_counts = Counter(word for each in TRAINING_AUTHORS for word in group_tag_vectors(each))
    embeddings = compute_embeddings(model, TEST_AUTHORS)
    assert embeddings.shape == (18, 12 + 20)
    for author, embedding in zip(TEST_AUTHORS, embeddings, strict=True):
        rows, weights = [], []
        for word, tag_vectors in group_tag_vectors(author).items():
            rows.append(np.append(vectors[word], np.mean(tag_vectors, axis=0)))
            weights.append((1 + math.log(len(tag_vectors))) * math.log(36 / author_counts[word]))
        assert embedding == pytest.approx(np.average(rows, axis=0, weights=weights), abs=1e-5)


@pytest.mark.parametrize(
    "changes",
    [{}, {"degree": 1}, {"coef0": 1.0, "gamma": 0.5}, {"gamma": "scale"}, {"gamma": "auto"}],
    ids=str,
)
def test_exported_svms_decide_as_scikit_learn_does(changes):
    profiler = train_de_svm(pos=not changes, **changes)
    training_embeddings = compute_embeddings(profiler.model, TRAINING_AUTHORS)
    test_embeddings = compute_embeddings(profiler.model, TEST_AUTHORS)
    profiles = profiler.predict(TEST_AUTHORS)
    for trait, labels in profiler.traits.items():
        svm = SVC(break_ties=True) if labels else SVR()
        svm.set_params(kernel="poly", **PAPER_SETTINGS | changes)
        svm.fit(training_embeddings, [author.labels[trait] for author in TRAINING_AUTHORS])
        expected = svm.predict(test_embeddings).tolist()
        assert [profile.labels[trait] for profile in profiles] == pytest.approx(expected, abs=0.01)
        if labels:
            scores = np.array([[*profile.scores[trait].values()] for profile in profiles])
            scores = scores[:, 1] if len(labels) == 2 else scores
            assert scores == pytest.approx(svm.decision_function(test_embeddings), abs=0.01)


@pytest.mark.parametrize("gamma", [0, "large", "nan"])
def test_invalid_gamma_error_lists_the_valid_values(gamma):
    with pytest.raises(AuthorprofError, match="gamma must be a number above 0, scale or auto"):
        train_de_svm(gamma=gamma)


@pytest.mark.parametrize("size", [3, 64, 150])
def test_decisions_equal_their_quadratic_form_in_any_chunks(size, monkeypatch):
    monkeypatch.setattr("authorprof.methods.de_svm.model._MAX_CHUNK_ELEMENTS", 300)
    rng = np.random.default_rng(0)
    triangles, embeddings = np.triu(rng.normal(size=(2, size, size))), rng.normal(size=(5, size))
    center, linear = rng.normal(size=size), rng.normal(size=(2, size))
    quadratic = 2 * triangles[:, *np.triu_indices(size)]
    heads = DeSvmHeads((), np.zeros(0), center, np.array([1, -2]), linear, quadratic, 0.5)
    expected = [[1, -2] + linear @ d + triangles @ d @ d for d in embeddings - center]
    assert QuadraticForms(heads).compute_decisions(embeddings) == pytest.approx(
        np.array(expected), abs=1e-3
    )


def test_only_words_gives_no_weight_to_other_words():
    model = train_de_svm(only_words="Violin trumpet unknown").model
    weighted_words = model.vocabulary[model.head_groups[0].arrays["idf"] > 0]
    assert set(weighted_words) == set(hash_strings(["violin", "trumpet"]))


def test_pool_tokens_joins_short_authors_with_the_same_label(monkeypatch):
    fitted, fit = [], SVC.fit

    def record_fit(svm, embeddings, target, sample_weight):
        fitted.extend(zip(target, sample_weight, embeddings, strict=True))
        return fit(svm, embeddings, target, sample_weight)

    monkeypatch.setattr(SVC, "fit", record_fit)
    # With the end of the post, the authors have 2, 4 and 3 tokens. No pool repeats a word.
    posts = ["violin", "a b c", "d e"]
    labels = ["female"] * 6 + ["male"] * 4
    authors = [
        Author(str(index), [post], "en", labels={"gender": label})
        for index, (post, label) in enumerate(zip([*posts * 3, "a " * 20], labels, strict=True))
    ]
    model = train_de_svm(authors, pool_tokens=9).model
    joined_author = replace(authors[0], posts=posts)
    expected = compute_embeddings(model, [joined_author] * 3 + authors[-1:])
    targets, weights, embeddings = map(np.array, zip(*fitted, strict=True))
    assert targets.tolist() == [0, 0, 1, 1]
    assert weights == pytest.approx([1.2, 1.2, 1.2, 0.4])
    assert embeddings == pytest.approx(expected, abs=1e-6)


def test_model_does_not_depend_on_jobs():
    first, second = (train_de_svm(pos=True, jobs=jobs).predict(TEST_AUTHORS) for jobs in (1, 2))
    assert first == second
