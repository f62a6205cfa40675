"""The skip-gram, on made-up token streams."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from gensim.models import Word2Vec

from authorprof import AuthorprofError
from authorprof.methods.fitting.skipgram import SkipGramSettings, train_skip_gram, train_vectors

SETTINGS = SkipGramSettings(dimensions=8, epochs=5, sample=0)


def make_sequences():
    """Return sequences that hold either the ids 0 to 4 or the ids 5 to 9."""
    rng = np.random.default_rng(0)
    return [rng.integers(5, size=30) + 5 * rng.integers(2) for _ in range(60)]


def test_ids_that_share_contexts_get_similar_vectors():
    matrix = train_skip_gram(make_sequences(), 11, SETTINGS, seed=0)
    is_same_topic = np.equal.outer(np.arange(10) // 5, np.arange(10) // 5)
    correlations = np.corrcoef(matrix[:10])
    assert correlations[is_same_topic].min() > 0.9 > 0.5 > correlations[~is_same_topic].max()
    assert not matrix[10].any()


def test_vectors_depend_on_the_seed_and_not_on_jobs():
    first, parallel, other_seed = (
        train_skip_gram(make_sequences(), 10, SETTINGS, seed, jobs)
        for seed, jobs in [(0, 1), (0, 4), (1, 1)]
    )
    assert np.array_equal(first, parallel)
    assert not np.allclose(first, other_seed)


def test_low_learning_rate_leaves_the_vectors_near_their_initial_values():
    slow, default = (
        np.linalg.norm(train_skip_gram(make_sequences(), 10, settings, seed=0))
        for settings in (SETTINGS.with_changes({"learning_rate": 1e-4}), SETTINGS)
    )
    assert slow < default / 2


def test_two_jobs_train_the_replicas_concurrently_on_all_of_the_text(monkeypatch):
    barrier, token_counts = threading.Barrier(2, timeout=60), []

    def wait_for_other_replica(model, sentences, **_):
        barrier.wait()
        token_counts.extend(map(len, sentences))

    monkeypatch.setattr(Word2Vec, "train", wait_for_other_replica)
    train_skip_gram(make_sequences(), 10, SETTINGS, seed=0, jobs=2)
    assert sum(token_counts) == 60 * 30 * SETTINGS.epochs


def test_negative_samples_follow_the_word_frequencies(monkeypatch):
    models = []
    monkeypatch.setattr(Word2Vec, "train", lambda model, *_, **__: models.append(model))
    train_skip_gram([np.repeat([0, 1, 2], [1, 81, 16])], 3, SETTINGS, seed=0)
    probabilities = np.diff(models[0].cum_table, prepend=0) / models[0].cum_table[-1]
    assert list(map(int, models[0].wv.index_to_key)) == [1, 2, 0]
    assert probabilities == pytest.approx(np.array([27, 8, 1]) / 36)  # counts to the power 3/4


@pytest.mark.parametrize("threads", [1, 2])
def test_several_threads_warn_that_the_seed_no_longer_fixes_the_model(caplog, monkeypatch, threads):
    workers = set()
    monkeypatch.setattr(Word2Vec, "train", lambda model, *_, **__: workers.add(model.workers))
    train_vectors(["a b c\n"] * 4, SkipGramSettings(dimensions=2, threads=threads), 0)
    assert workers == {threads}
    assert ("seed no longer" in caplog.text) == (threads > 1)


def test_corpus_without_a_shared_word_is_refused():
    with pytest.raises(AuthorprofError, match="too small to train word vectors on"):
        train_vectors(["a b c\n"] * 2, SETTINGS, 0)


def test_missing_gensim_error_names_the_install_command(tmp_path):
    script = (
        "import sys; from authorprof.cli import main\n"
        "class Absent:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'gensim': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, Absent()); main()"
    )
    command = [sys.executable, "-c", script, "train", "-i", "examples/pan17/en", "-o", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 0
    result = subprocess.run([*command, "--method", "de-svm"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "python tools/install_gensim.py" in result.stderr
