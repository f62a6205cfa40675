"""Made-up corpora that each require one ability of the ensemble."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from authorprof import Author

TEAMS = ("blue", "red")


def make_word(index, length=3):
    return "".join("bcdfghklmnprstvz"[index >> 4 * position & 15] for position in range(length))


def make_author(index, posts, **labels):
    return Author(f"a{index}", posts, "xx", labels=labels)


def make_fan(index, post_count=20, neutral_words=range(60), seed=0):
    """Return an author who uses their team's five words twice as often as the other team's."""
    rng, team = random.Random(f"{seed} {index}"), index % 2
    words = [make_word(i) for i in [*neutral_words, *range(900, 910), *range(900 + team, 910, 2)]]
    posts = [" ".join(rng.choices(words, k=8)) for _ in range(post_count)]
    return make_author(index, posts, team=TEAMS[team])


def predict_profiles(profiler, authors):
    return profiler.predict(authors, check_language=False)


def compute_accuracy(profiler, authors, trait="team"):
    pairs = zip(authors, predict_profiles(profiler, authors), strict=True)
    return np.mean([author.labels[trait] == profile.labels[trait] for author, profile in pairs])


def compute_confidence(profiler, authors, trait="team"):
    profiles = predict_profiles(profiler, authors)
    return np.mean([max(profile.probabilities[trait].values()) for profile in profiles])


def assert_valid_predictions(profiler, authors):
    for profile in predict_profiles(profiler, authors):
        assert all(isinstance(v, str) or math.isfinite(v) for v in profile.labels.values())
        for probabilities in profile.probabilities.values():
            assert sum(probabilities.values()) == pytest.approx(1, abs=1e-5)


def assert_explanation_adds_up(profiler, posts, trait):
    explanation, (profile,) = profiler.explain(posts, trait), predict_profiles(profiler, [posts])
    second, first = sorted(profile.probabilities[trait].values())[-2:]
    assert explanation.score == pytest.approx(math.log(first / second), abs=1e-3)
    total = explanation.baseline + sum(each.value for each in explanation.contributions)
    assert total == pytest.approx(explanation.score, abs=1e-3)


def _make_corpus(count, get_posts=None, get_team=lambda i: TEAMS[i % 2], group_count=None):
    get_posts = get_posts or (lambda i: make_fan(i).posts)
    return [
        replace(
            make_author(i, get_posts(i), team=get_team(i), size=i % 3),
            extra={"group": str(i % (group_count or count))},
        )
        for i in range(count)
    ]


DEGENERATE_CORPORA = {
    "four authors": _make_corpus(4),
    "one word each": _make_corpus(12, lambda i: [make_word(i % 3)]),
    "one letter each": _make_corpus(12, lambda i: ["ab"[i % 2]]),
    "no shared word": _make_corpus(12, lambda i: [chr(0x3B1 + i) * 7]),
    "the same short text": _make_corpus(12, lambda i: ["good morning"]),
    "the same long text": _make_corpus(12, lambda i: make_fan(0).posts),
    "one long post each": _make_corpus(12, lambda i: [" ".join(make_fan(i, 60).posts)]),
    "one author with far more text": _make_corpus(12, lambda i: make_fan(i, 1 if i else 900).posts),
    "no spaces": _make_corpus(12, lambda i: [post.replace(" ", "") for post in make_fan(i).posts]),
    "almost only punctuation": _make_corpus(12, lambda i: ["!" * (i + 1), "a?"]),
    "a class of one": _make_corpus(12, get_team=lambda i: TEAMS[i == 0]),
    "a class of one among four": _make_corpus(4, get_team=lambda i: TEAMS[i == 0]),
    "an age group of one": _make_corpus(12, get_team=lambda i: ("1-2", "3-4", "5+")[min(i, 2)]),
    "one group": _make_corpus(12, group_count=1),
    "a group for each class": _make_corpus(12, group_count=2),
    "forty classes": _make_corpus(80, get_team=lambda i: make_word(i % 40)),
    "huge numbers": [replace(a, labels={"x": 1e30 * i}) for i, a in enumerate(_make_corpus(12))],
    "tiny numbers": [replace(a, labels={"x": 1e-30 * i}) for i, a in enumerate(_make_corpus(12))],
}
"""Train on them with `person="group"`."""
