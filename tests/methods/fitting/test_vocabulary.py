"""A feature is stored only if enough people use it."""

import random
from collections import Counter

import numpy as np
import pytest

from authorprof.methods.fitting import vocabulary
from authorprof.methods.fitting.training_set import AuthorTexts
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.text.hashing import hash_strings
from tests.training.helpers import make_word


def filter_stored(words, texts, **options):
    is_stored = np.isin(hash_strings(words), select_vocabulary(texts, **options))
    return np.compress(is_stored, words).tolist()


def test_a_word_needs_three_people():
    assert filter_stored(["two", "three"], ["two three\n"] * 2 + ["three\n"]) == ["three"]


def test_from_500_people_a_word_needs_five():
    texts = ["four five\n"] * 4 + ["five\n"] + ["other\n"] * 495
    assert filter_stored(["four", "five"], texts) == ["five"]


def test_duplicates_in_a_plain_list_count_once():
    text = "i am quokka , and this post is far too long to be written twice by chance\n"
    assert filter_stored(["quokka", "post"], [text] * 4 + ["a post\n", "my post\n"]) == ["post"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_chunked_counts_equal_the_reference_implementation(monkeypatch, jobs):
    monkeypatch.setattr(vocabulary, "_CHUNK_BYTES", 100)
    rng = random.Random(0)
    words = [make_word(rng) for _ in range(150)]
    word_lists = [rng.choices(words, k=5) for _ in range(90)]
    people = [rng.randrange(40) for _ in word_lists]
    texts = AuthorTexts([f"{' '.join(each)}\n".encode() for each in word_lists], person_keys=people)

    uses = {(p, word) for p, each in zip(people, word_lists, strict=True) for word in each}
    person_counts = Counter(word for _, word in uses)
    expected = [word for word in words if person_counts[word] >= 3]
    assert filter_stored(words, texts, jobs=jobs) == expected

    most_used = filter_stored(words, texts, limit=10, among=hash_strings(words[:100]))
    expected_counts = sorted(person_counts[word] for word in words[:100])[-10:]
    assert sorted(person_counts[word] for word in most_used) == expected_counts
