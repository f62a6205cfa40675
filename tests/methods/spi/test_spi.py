"""Profile-SPI against a reference implementation, and what its models store."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof import Author, train
from authorprof.methods.spi.model import NgramCounts
from authorprof.records import Corpus
from authorprof.text.hashing import hash_strings
from tests.synthetic import make_synthetic_authors
from tests.text.helpers import normalize_posts

TRAINING_AUTHORS, TEST_AUTHORS = make_synthetic_authors(36), make_synthetic_authors(18, seed=1)


def list_ngrams(text, sizes):
    return [text[start : start + size] for size in sizes for start in range(len(text) - size + 1)]


def build_reference_profile(text, sizes, length, is_allowed=lambda _: True):
    counts = Counter(list_ngrams(text, sizes))
    hashes = dict(zip(counts, hash_strings(counts).tolist(), strict=True))
    ranking = sorted(filter(is_allowed, counts), key=lambda ngram: (-counts[ngram], hashes[ngram]))
    return {ngram: counts[ngram] / counts.total() for ngram in ranking[:length]}


def compute_reference_similarity(first, second, measure):
    if measure == "spi":
        return len(first.keys() & second.keys())
    pairs = ((first.get(ngram, 0), second.get(ngram, 0)) for ngram in first | second)
    return -sum((2 * (a - b) / (a + b)) ** 2 for a, b in pairs)


@pytest.mark.parametrize("measure", ["spi", "krd"])
@pytest.mark.parametrize(("n", "sizes", "length"), [(3, [3], 8000), ("3-5", [3, 4, 5], 200)])
def test_predictions_equal_the_reference(measure, n, sizes, length):
    members, person_counts = defaultdict(list), Counter()
    for author in TRAINING_AUTHORS:
        members[author.labels["gender"], author.labels["variety"]].append(author)
        person_counts.update(set(list_ngrams(normalize_posts(author.posts), sizes)))
    class_profiles = {
        labels: build_reference_profile(
            "".join(normalize_posts(author.posts) for author in authors),
            sizes,
            length,
            lambda ngram: len(ngram) <= 3 or person_counts[ngram] >= 3,
        )
        for labels, authors in sorted(members.items())
    }
    profiler = train(TRAINING_AUTHORS, "spi", n=n, L=length, measure=measure)
    for author, prediction in zip(TEST_AUTHORS, profiler.predict(TEST_AUTHORS), strict=True):
        profile = build_reference_profile(normalize_posts(author.posts), sizes, length)
        similarities = {
            labels: compute_reference_similarity(profile, class_profile, measure)
            for labels, class_profile in class_profiles.items()
        }
        best = max(similarities, key=similarities.get)
        assert (prediction.labels["gender"], prediction.labels["variety"]) == best
        assert prediction.scores["gender"][best[0]] == pytest.approx(similarities[best], rel=1e-12)
        mean_height = np.mean([member.labels["height"] for member in members[best]])
        assert prediction.labels["height"] == pytest.approx(mean_height)


@given(st.lists(st.text("abé\n", max_size=12), min_size=1, max_size=5), st.integers(1, 8))
def test_profiles_of_a_batch_equal_the_reference_for_each_text(texts, length):
    profiles = NgramCounts.from_texts(texts, [2, 3]).truncate(length)
    frequencies = profiles.compute_frequencies()
    for text, start, end in zip(texts, profiles.offsets, profiles.offsets[1:], strict=False):
        expected = build_reference_profile(text, [2, 3], length)
        assert dict(zip(profiles.hashes[start:end], frequencies[start:end], strict=True)) == dict(
            zip(hash_strings(expected), expected.values(), strict=True)
        )


@pytest.mark.parametrize(("person_count", "is_stored"), [(1, False), (2, False), (3, True)])
def test_ngram_longer_than_three_is_stored_only_if_three_people_use_it(person_count, is_stored):
    authors = [
        replace(author, posts=[*author.posts, "Zyxwv"]) if index < person_count else author
        for index, author in enumerate(TRAINING_AUTHORS)
    ]
    authors.append(replace(authors[0], id="duplicate"))
    vocabulary = train(authors, "spi", n="3-5").model.vocabulary
    assert np.isin(hash_strings(["Zyx", "Zyxw", "Zyxwv"]), vocabulary).tolist() == [
        True,
        is_stored,
        is_stored,
    ]


def test_each_class_profile_has_the_same_mix_of_corpora():
    def make_corpus(word, female_count, male_count):
        genders = ["female"] * female_count + ["male"] * male_count
        authors = [
            Author(f"{word}{index}", [word], "en", labels={"gender": gender})
            for index, gender in enumerate(genders)
        ]
        return Corpus(word, authors)

    model = train([make_corpus("aaa", 6, 2), make_corpus("bbb", 2, 6)], "spi", measure="krd").model
    rows = np.searchsorted(model.vocabulary, hash_strings(["aaa", "bbb"]))
    frequencies = model.head_groups[0].arrays["profiles"][rows]
    assert frequencies == pytest.approx(np.full((2, 2), frequencies.mean()))
    assert frequencies.mean() > 0.1
