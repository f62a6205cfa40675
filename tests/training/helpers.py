"""Synthetic corpora for the tests of training. Every author and post is made up."""

import csv
import random
from dataclasses import replace

import numpy as np

from authorprof import Author
from authorprof.editions import PERSONALITY
from authorprof.training.corpora import CorpusLoader
from tests.synthetic import make_synthetic_authors

SPI_OPTIONS = ["--method", "spi"]


def write_table(path, authors):
    """Write a CSV with a post per row and a column per label and extra, and return `path`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        columns = ["author", "lang", "text", *authors[0].labels, *authors[0].extra]
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for author in authors:
            cells = {"author": author.id, "lang": author.lang, **author.labels, **author.extra}
            writer.writerows({"text": post, **cells} for post in author.posts)
    return path


def load_authors(data, **options):
    """Return the clean authors of `data`, which has one language."""
    (authors,) = CorpusLoader(**options).load_corpora(data).authors_by_lang.values()
    return authors


def make_word(rng):
    return "".join(rng.choices("abcdefghijklmnop", k=6))


def make_posts(rng, count, word_count=9):
    """Return posts of random words, which no other author shares."""
    return [" ".join(make_word(rng) for _ in range(word_count)) for _ in range(count)]


def make_recurring_people():
    """Return 40 people under two ids each, with different posts from a personal vocabulary.

    Their words identify them, and are independent of their labels.
    """
    rng, authors = random.Random(0), []
    for person in range(40):
        words = [make_word(rng) for _ in range(8)]
        labels = {"gender": ("female", "male")[person % 2]}
        labels |= {trait: rng.randint(-5, 5) / 10 for trait in PERSONALITY}
        for suffix in "ab":
            posts = [" ".join(rng.choices(words, k=9)) for _ in range(6)]
            authors.append(Author(f"{person}{suffix}", posts, "it", labels=labels))
    return authors


def make_duplicate(author, variant, suffix="-copy"):
    """Return `author` under another id, with the posts "reordered", "extended" or "overlapping"."""
    rng, posts = random.Random(author.id + suffix), list(author.posts)
    half = len(posts) // 2
    new_posts = {
        "reordered": rng.sample(posts, len(posts)),
        "extended": posts + make_posts(rng, 1),
        "overlapping": posts[half:] + make_posts(rng, half),
    }
    return replace(author, id=author.id + suffix, posts=new_posts[variant])


def make_numbered_authors(count, seed):
    """Return synthetic authors in random order, whose ids count from 0."""
    authors = random.Random(seed).sample(make_synthetic_authors(count, seed), count)
    return [replace(author, id=str(index)) for index, author in enumerate(authors)]


def make_imbalanced_authors(seed, female_count, male_count):
    """Return authors whose words predict their gender only weakly."""
    rng = np.random.default_rng(seed)
    words = [f"word{letter}" for letter in "abcdefgh"]
    probabilities = {"female": np.repeat([0.15, 0.1], 4), "male": np.repeat([0.1, 0.15], 4)}
    return [
        Author(
            f"{seed}-{index}",
            [" ".join(rng.choice(words, 20, p=probabilities[gender]))],
            "xx",
            labels={"gender": gender},
        )
        for index, gender in enumerate(["female"] * female_count + ["male"] * male_count)
    ]
