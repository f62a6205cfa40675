"""Synthetic populations with known traits, for the tests of `shares`, `sample` and `keywords`."""

import random
from functools import cache

import numpy as np
import pandas as pd

from authorprof import Author, train
from authorprof.methods.ensemble.calibrator import softmax
from tests.synthetic import COMMON_WORDS, make_synthetic_authors

OFFICE_WORDS = "meeting budget report client quarter the of and to in that for , ."
"""A vocabulary that is unlike the training text of `train_gender_model`."""


def make_authors(count, female_share, seed, post_count=10, common_words=COMMON_WORDS):
    """Women write `violin` somewhat more often than `trumpet`, so a model misclassifies many."""
    rng, authors = random.Random(seed), []
    for index in range(count):
        is_female = index < female_share * count
        words = common_words.split() + ["violin"] * (1 + is_female) + ["trumpet"] * (2 - is_female)
        posts = [" ".join(rng.choices(words, k=rng.randint(5, 11))) for _ in range(post_count)]
        labels = {"gender": "female" if is_female else "male"}
        authors.append(Author(f"{seed}-{index}", posts, "en", labels=labels))
    return authors


def make_training_authors():
    return make_authors(1200, 0.5, 0)


@cache
def train_gender_model():
    return train(make_training_authors())


@cache
def train_three_trait_model():
    return train(make_synthetic_authors(48))


def to_posts_frame(authors, **columns):
    rows = [(author.id, author.lang, post) for author in authors for post in author.posts]
    return pd.DataFrame(rows, columns=["author", "lang", "text"]).assign(**columns)


def draw_label_frame(authors, count):
    sample = random.Random(0).sample(authors, count)
    return pd.DataFrame({"author": author.id, **author.labels} for author in sample)


def simulate_predictions(rng, prevalence, count, signal, bias=0):
    """Return true class indices, and probabilities whose logits favour them by `signal`."""
    class_indices = rng.choice(len(prevalence), count, p=prevalence)
    logits = (
        rng.normal(size=(count, len(prevalence))) + signal * np.eye(len(prevalence))[class_indices]
    )
    logits[:, 0] += bias
    return class_indices, softmax(logits)


def make_random_words(rng, count):
    """Return `count` words from a Zipfian vocabulary of 400."""
    weights = 1 / np.arange(1, 401)
    return [f"w{index}" for index in rng.choice(400, count, p=weights / weights.sum())]


def make_keyword_frame(count=400, seed=0):
    """Return one post of random words per author, with a `team` that the words do not depend on."""
    rng = np.random.default_rng(seed)
    texts = [" ".join(make_random_words(rng, rng.integers(20, 80))) for _ in range(count)]
    teams = np.where(np.arange(count) % 2, "red", "blue")
    return pd.DataFrame({"author": [f"a{i}" for i in range(count)], "text": texts, "team": teams})


def insert_term(frame, term, probabilities, seed=1):
    """Append `term` to each author's text with that author's probability."""
    is_user = np.random.default_rng(seed).random(len(frame)) < probabilities
    return frame.assign(text=frame.text + np.where(is_user, f" , {term}", ""))
