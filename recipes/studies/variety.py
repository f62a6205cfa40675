"""Language variety outside PAN's tweets: Spanish blogs, single Arabic tweets and Portuguese."""

import random
import tomllib
from collections.abc import Iterator, Sequence

from authorprof import Author, Profiler
from benchmarks.workspace import REPOSITORY
from recipes.data import SEED, CorpusLoader
from recipes.studies import Row, Tables, format_corpus_name
from recipes.studies.measures import ScoredAuthors, format_cells
from recipes.studies.refitting import get_refitter, load_left_out_model

_COUNTRIES = ("brazil", "portugal")
_WORD_COUNTS = (30, 250, 1000)
_PORTUGUESE_CORPORA = tuple(
    f"genres/pt-{name}" for name in ("news", "portugal", "brazil", "deputies", "reviews")
)
_SYNTHETIC_AUTHORS_PATH = REPOSITORY / "tests" / "data" / "made-up-portuguese.toml"


def run_study(loader: CorpusLoader) -> Tables:
    results = {}
    for name in ("genres/ar-tweets", "genres/es-blogs"):
        profiler, authors = load_left_out_model(loader, name), loader.load_authors([name])
        results[f"{format_corpus_name(name)}, left out"] = ScoredAuthors.predict(
            profiler, authors, "variety"
        )
    folds = get_refitter(loader, "es").iter_folds("genres/es-blogs", ["variety"])
    results["`es-blogs`, five folds"] = ScoredAuthors.concatenate(
        ScoredAuthors.predict(profiler, authors, "variety") for profiler, authors in folds
    )
    rows: list[Row] = [
        [title, *format_cells([scored.balanced_accuracy, scored.overconfidence])]
        for title, scored in results.items()
    ]
    yield "variety", [["Test", "Balanced accuracy", "Overconfidence"], *rows]

    rows = [["Left out", "Country", *(f"{count} words" for count in _WORD_COUNTS)]]
    for name in _PORTUGUESE_CORPORA:
        profiler = load_left_out_model(loader, name)
        for country in _COUNTRIES:
            authors = [a for a in loader.load_authors([name]) if a.labels["variety"] == country]
            random.Random(SEED).shuffle(authors)
            if posts := [post for author in authors for post in author.posts]:
                cells = (
                    _format_cell(profiler, list(join_posts(posts, count)), country)
                    for count in _WORD_COUNTS
                )
                rows.append([format_corpus_name(name), country, *cells])
    yield "portuguese", rows

    profiler, rows = (
        get_refitter(loader, "pt").fit([], ["variety"]),
        [["Country", "Single posts", "Authors"]],
    )
    for country, post_lists in load_synthetic_authors().items():
        single_posts = [[post] for posts in post_lists for post in posts]
        rows.append(
            [
                country,
                *(_format_cell(profiler, texts, country) for texts in (single_posts, post_lists)),
            ]
        )
    yield "portuguese-chat", rows


def load_synthetic_authors() -> dict[str, list[list[str]]]:
    """Return the posts of each made-up Portuguese-speaking author, by country."""
    texts = tomllib.loads(_SYNTHETIC_AUTHORS_PATH.read_text("utf-8"))
    return {country: [text.splitlines() for text in texts[country]] for country in _COUNTRIES}


def join_posts(posts: Sequence[str], word_count: int) -> Iterator[list[str]]:
    """Yield runs of consecutive posts, each cut to `word_count` words."""
    run, remaining_count = [], word_count
    for post in posts:
        words = post.split()[:remaining_count]
        run.append(" ".join(words))
        remaining_count -= len(words)
        if not remaining_count:
            yield run
            run, remaining_count = [], word_count


def _format_cell(profiler: Profiler, post_lists: Sequence[Sequence[str]], country: str) -> str:
    """Return the accuracy on authors from `country`, and in parentheses the mean confidence."""
    authors = [Author("", posts, labels={"variety": country}) for posts in post_lists]
    scored = ScoredAuthors.predict(profiler, authors, "variety")
    return f"{scored.accuracy:.3f} ({scored.probabilities.max(axis=1).mean():.2f})"
