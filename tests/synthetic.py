"""Synthetic authors and corpora. Every author and post in the tests is made up."""

import random
from xml.sax.saxutils import escape

from authorprof import Author

COMMON_WORDS = (
    "the a we it is was went saw today again really quite very new old day night , . ! :)"
)
DISCRIMINATIVE_WORDS = {
    "female": "violin orchard lantern",
    "male": "trumpet harbour compass",
    "north": "glacier tundra sleet",
    "south": "cactus lagoon mango",
    "west": "canyon prairie ranch",
}
SMALL_SETTINGS = {
    "ensemble": {},
    "de-svm": {"dimensions": 12, "epochs": 15, "sample": 0},
    "spi": {"L": 150},
}
"""Settings with which each method trains quickly on a few dozen synthetic authors."""


def make_synthetic_authors(count, seed=0, lang="en"):
    """Return `count` authors whose words determine their gender, variety and height."""
    rng = random.Random(seed)
    authors = []
    for index in range(count):
        labels = {"gender": ("female", "male")[index % 2]}
        labels["variety"] = ("north", "south", "west")[index % 3]
        class_words = " ".join(DISCRIMINATIVE_WORDS[label] for label in labels.values()).split()
        words = COMMON_WORDS.split() + 2 * class_words
        posts = [" ".join(rng.choices(words, k=rng.randint(3, 12))) for _ in range(12)]
        labels["height"] = 160 + 20 * (index % 2) + rng.random()
        authors.append(Author(f"{seed}-{index:03}", posts, lang, labels=labels))
    return authors


def write_pan_corpus(directory, authors, columns=("gender", "variety")):
    """Write `authors` and their truth files in the layout of PAN 2017, and return `directory`."""
    for author in authors:
        language_directory = directory / author.lang
        language_directory.mkdir(parents=True, exist_ok=True)
        posts = "".join(f"<document>{escape(post)}</document>" for post in author.posts)
        xml = f'<author lang="{author.lang}"><documents>{posts}</documents></author>'
        (language_directory / f"{author.id}.xml").write_text(xml)
        if author.labels:
            with (language_directory / "truth.txt").open("a") as truth_file:
                labels = [author.labels[column] for column in columns]
                print(author.id, *labels, sep=":::", file=truth_file)
    return directory
