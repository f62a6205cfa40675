"""The ensemble on folds of PAN's own corpora, and its calibration on few posts."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from authorprof import Author, cross_validate, evaluate
from authorprof.editions import EDITIONS
from authorprof.records import Profile
from authorprof.report.plots import create_figure
from authorprof.training.cleaning import CleanAuthor
from benchmarks.workspace import REPOSITORY
from recipes.data import CorpusLoader
from recipes.studies import Row, Tables
from recipes.studies.measures import ScoredAuthors
from recipes.studies.refitting import FOLD_COUNT, FOLD_SEED, get_refitter

LANGUAGES = ("en", "es", "ar")
TRAITS = ("gender", "variety")
COLUMNS = [(lang, trait) for trait in TRAITS for lang in LANGUAGES]
HEADER = ["System", *map(" ".join, COLUMNS), "mean"]

_POST_COUNTS = (1, 2, 5, 10, 20, 50, 100)


def run_pan17_study(loader: CorpusLoader) -> Tables:
    folds = defaultdict(list)
    for lang in LANGUAGES:
        for profiler, authors in get_refitter(loader, lang).iter_folds(f"pan17/{lang}", TRAITS):
            for post_count in _POST_COUNTS:
                shortened = [_sample_posts(author, post_count) for author in authors]
                for trait in TRAITS:
                    folds[post_count, lang, trait].append(
                        ScoredAuthors.predict(profiler, shortened, trait)
                    )
    by_post_count = {
        count: [ScoredAuthors.concatenate(folds[count, *column]) for column in COLUMNS]
        for count in _POST_COUNTS
    }
    _plot_accuracies(
        {count: [each.accuracy for each in row] for count, row in by_post_count.items()}
    )
    errors = {
        str(count): [each.calibration_error for each in by_post_count[count]]
        for count in (1, 10, 100)
    }
    yield "calibration", [["Posts", *HEADER[1:]], *append_means(errors)]

    corpora = [loader.load_corpus(f"pan17/{lang}") for lang in LANGUAGES]
    defaults = cross_validate(corpora, folds=FOLD_COUNT, seed=FOLD_SEED).evaluation.languages
    rows = {
        "bundled recipe": [each.accuracy for each in by_post_count[100]],
        "`crossval`, default options": [
            defaults[lang].traits[trait].value for lang, trait in COLUMNS
        ],
        "best team (test)": [EDITIONS[2017].published.best[trait][lang] for lang, trait in COLUMNS],
    }
    yield "pan17", [HEADER, *append_means(rows)]


def run_pan15_study(loader: CorpusLoader) -> Tables:
    edition, rows = EDITIONS[2015], defaultdict(list)
    for lang in edition.languages:
        name, refitter = f"pan15/{lang}", get_refitter(loader, lang)
        raw_authors = {author.id: author for author in loader.load_corpus(name).authors}
        for title, by_person in (("random folds", False), ("folds by person", True)):
            authors: list[Author] = []
            profiles: list[Profile] = []
            for profiler, fold in refitter.iter_folds(
                name, edition.get_traits(lang), 2015, by_person=by_person
            ):
                authors += [raw_authors[author.id] for author in fold]
                profiles += profiler.predict_texts([author.text for author in fold]).to_profiles()
            evaluation = evaluate(authors, profiles, edition=2015)
            rows[f"gender, {title}"].append(evaluation.languages[lang].traits["gender"].value)
            rows[f"global score, {title}"].append(evaluation.score)
    yield "pan15", [["Measure", *edition.languages, "mean"], *append_means(rows)]


def append_means(rows: Mapping[str, Sequence[float]]) -> list[Row]:
    return [[title, *values, fmean(values)] for title, values in rows.items()]


def _sample_posts(author: CleanAuthor, count: int) -> CleanAuthor:
    posts = author.utf8.splitlines(keepends=True)
    return replace(
        author, utf8=b"".join(random.Random(author.id).sample(posts, min(count, len(posts))))
    )


def _plot_accuracies(accuracies: Mapping[int, Sequence[float]]) -> None:
    """Plot each of `COLUMNS` against the number of posts."""
    with create_figure(8, 3.2) as figure:
        for trait, axes in zip(TRAITS, figure.subplots(1, 2), strict=True):
            for lang in LANGUAGES:
                values = [row[COLUMNS.index((lang, trait))] for row in accuracies.values()]
                axes.plot(_POST_COUNTS, values, "o-", label=lang)
            axes.set(title=trait, xscale="log", xlabel="posts", ylabel="accuracy")
            axes.set_xticks(_POST_COUNTS, list(map(str, _POST_COUNTS)))
            axes.legend()
        figure.savefig(REPOSITORY / "docs" / "posts.svg", metadata={"Date": None})
