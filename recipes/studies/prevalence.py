"""The coverage and width of the intervals of `authorprof shares`, in draws with a known truth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from authorprof.analysis.prevalence import Difference, Share
from authorprof.errors import AuthorprofError
from authorprof.evaluation.statistics import compute_wilson_interval
from authorprof.io.inputs import read_corpus
from authorprof.io.tables import TableOptions
from authorprof.methods.fitting.folds import split_authors
from authorprof.profiler import Profiler
from authorprof.records import Author
from authorprof.training.train import train
from recipes.data import SEED, CorpusLoader
from recipes.studies import Row, Tables
from recipes.studies.draws import FEMALE_SHARES, POPULATION_SIZE, AuthorPool
from recipes.studies.quantifiers import ValidationData, fit_quantifiers
from recipes.studies.refitting import load_left_out_model

IN_DOMAIN_CORPORA = ("pan17/en", "pan17/es")
POST_COUNTS = (100, 3)
HALVING_COUNT = 3
"""All draws from one half share its sampling error, which is several points at three posts."""

TUNING_CORPORA = (
    "pan17/en",
    "pan16/en",
    "pan15/en",
    "bloggers/en",
    "pan14-reviews/en",
    "genres/en-trustpilot",
    "pan17/es",
    "pan15/es",
    "genres/es-parliament",
)
"""The allowances for domain shift were chosen on these corpora, and on none of `TEST_CORPORA`."""
TEST_CORPORA = (
    "pan14-socialmedia/en",
    "genres/en-persuasion",
    "genres/en-moments",
    "genres/en-calls",
    "genres/en-accounts",
    "genres/es-learners",
    "pan15/it",
    "genres/it-forums",
    "genres/it-blogs",
    "genres/it-trustpilot",
    "pan15/nl",
    "gxg/Twitter",
    "gxg/YouTube",
    "gxg/News",
    "genres/nl-trustpilot",
    "genres/pt-deputies",
    "genres/pt-reviews",
)
CORPORA_WITH_AGES = ("genres/en-persuasion", "genres/en-moments", "genres/en-calls")

SAMPLE_SIZE, SAMPLE_DRAW_COUNT = 100, 500
_MAX_POOL_SIZE = 4000
_MEASURES = ["Coverage", "At 20%, 50%, 80%", "Mean error", "Mean width"]


class Trial(NamedTuple):
    """An estimate and its interval in one draw, beside the true value."""

    truth: float
    estimate: float
    low: float
    high: float

    @classmethod
    def from_row(cls, truth: float, row: Share | Difference) -> Self:
        return cls(
            truth, row.share if isinstance(row, Share) else row.difference, row.low, row.high
        )


def run_study(loader: CorpusLoader) -> Tables:
    yield "shares-sample", measure_sample_estimates(loader)
    yield "shares-left-out", measure_left_out_corpora(loader)
    yield "shares-familiar", measure_in_domain(loader)
    yield "shares-methods", compare_quantifiers(loader)


def measure_sample_estimates(loader: CorpusLoader) -> list[Row]:
    """Measure binned ages, differences and refusals, with the model trained without each corpus."""
    columns = []
    for name in CORPORA_WITH_AGES:
        options = TableOptions(labels=["gender", "years"])
        authors = [
            replace(
                author, labels={"gender": author.labels["gender"], "age": author.labels["years"]}
            )
            for author in read_corpus(loader.root / f"{name}.csv", options=options).authors
            if len(author.labels) == 2
        ]
        columns.append(run_sample_trials(_build_pool(load_left_out_model(loader, name), authors)))
    rows = ([measure, *(column[measure] for column in columns)] for measure in columns[0])
    return [["", *(f"`{name}`" for name in CORPORA_WITH_AGES)], *rows]


def run_sample_trials(pool: AuthorPool) -> dict[str, str]:
    """Draw populations with replacement, so that the pool's own shares are the truth."""
    rng, trials, refusals = np.random.default_rng(SEED), defaultdict(list), []
    is_young = np.array([float(author.labels["age"]) < 35 for author in pool.authors])
    skewed = np.where(pool.is_female, 2.0, 1.0) * np.where(is_young, 2, 1)
    skewed /= skewed.sum()
    size = POPULATION_SIZE
    labelled = range(0, 2 * size, size // SAMPLE_SIZE)
    disjoint = slice(size), slice(size, None)
    overlapping = slice(size), slice(size // 2, size * 3 // 2)
    for _ in range(SAMPLE_DRAW_COUNT):
        rows = rng.choice(len(is_young), 2 * size)
        two_groups = np.r_[rows[:size], rng.choice(len(is_young), size, p=skewed)]
        try:
            ages = pool.estimate_shares(
                two_groups, "age", bins=[35], groups=disjoint, labelled=labelled
            )
            genders = pool.estimate_shares(two_groups, groups=disjoint, labelled=labelled)
            panel = pool.estimate_shares(rows, groups=overlapping, labelled=labelled)
        except AuthorprofError:
            refusals.append(rows)
            continue
        for measure, truth, row in (
            ("Share under 35", is_young.mean(), ages.shares[0]),
            ("Difference, under 35", skewed @ is_young - is_young.mean(), ages.differences[0]),
            (
                "Difference, women",
                skewed @ pool.is_female - pool.is_female.mean(),
                genders.differences[0],
            ),
            ("The same, with shared authors", 0, panel.differences[0]),
        ):
            trials[measure].append(Trial.from_row(truth, row))
    cells = {measure: f"{_compute_coverage(runs):.1%}" for measure, runs in trials.items()}
    return cells | {"Draws with a refusal": f"{len(refusals) / SAMPLE_DRAW_COUNT:.1%}"}


def measure_left_out_corpora(loader: CorpusLoader) -> list[Row]:
    """Measure the bundled recipe on each corpus that it was trained without."""
    trials = {
        name: run_left_out_trials(
            _build_pool(load_left_out_model(loader, name), loader.load_authors([name]))
        )
        for name in (*TUNING_CORPORA, *TEST_CORPORA)
    }
    names_by_title = {f"`{name}`" + "*" * (name in TEST_CORPORA): [name] for name in trials}
    names_by_title |= {"all": list(trials), "marked *": list(TEST_CORPORA)}
    rows: list[Row] = [["Corpus", *_MEASURES, "Labelled: coverage", "Width", "Sample alone"]]
    for title, names in names_by_title.items():
        model, both, sample = zip(*(draw for name in names for draw in trials[name]), strict=True)
        coverage, _, _, width = _format_measures(both)
        rows.append(
            [title, *_format_measures(model), coverage, width, _format_measures(sample)[-1]]
        )
    return rows


def run_left_out_trials(pool: AuthorPool) -> list[tuple[Trial, Trial, Trial]]:
    """Return each draw's trials of the model alone, of both, and of the labelled sample alone."""
    trials = []
    for share, rows in pool.iter_populations():
        proportion = float(pool.is_female[rows[:SAMPLE_SIZE]].mean())
        model = pool.estimate_shares(rows).shares[0]
        both = pool.estimate_shares(rows, labelled=range(SAMPLE_SIZE)).shares[0]
        sample = Trial(share, proportion, *compute_wilson_interval(proportion, SAMPLE_SIZE))
        trials.append((Trial.from_row(share, model), Trial.from_row(share, both), sample))
    return trials


def measure_in_domain(loader: CorpusLoader) -> list[Row]:
    """Draw from each half of a corpus, with a default model that was trained on the other half."""
    rows: list[Row] = [["Authors", *_MEASURES]]
    for name in IN_DOMAIN_CORPORA:
        trials: dict[int, list[Trial]] = defaultdict(list)
        for seed in range(HALVING_COUNT):
            for _, pools in _iter_fold_pools(_load_gender_authors(loader, name), 2, seed):
                for post_count, pool in pools.items():
                    trials[post_count] += [
                        Trial.from_row(share, pool.estimate_shares(population).shares[0])
                        for share, population in pool.iter_populations()
                    ]
        rows += [[f"`{name}`, {count} posts", *_format_measures(trials[count])] for count in trials]
    return rows


def compare_quantifiers(loader: CorpusLoader) -> list[Row]:
    """Measure the mean error of each quantifier on the first halving."""
    errors: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name in IN_DOMAIN_CORPORA:
        for training_authors, pools in _iter_fold_pools(_load_gender_authors(loader, name), 2):
            validation = _predict_out_of_fold(training_authors)
            for post_count, pool in pools.items():
                quantifiers = fit_quantifiers(validation[max(POST_COUNTS)], validation[post_count])
                for share, rows in list(pool.iter_populations())[::5]:  # some quantifiers are slow
                    probabilities = pool.inputs["gender"].probabilities[rows]
                    estimates = {"`shares`": pool.estimate_shares(rows).shares[0].share}
                    estimates |= {
                        key: quantify(probabilities) for key, quantify in quantifiers.items()
                    }
                    for method, estimate in estimates.items():
                        errors[method][post_count].append(abs(estimate - share))
    table = (
        [method, *map(_format_points, by_count.values())] for method, by_count in errors.items()
    )
    return [["Method", *(f"{count} posts" for count in POST_COUNTS)], *table]


def _build_pool(profiler: Profiler, authors: Sequence[Author]) -> AuthorPool:
    rows = np.random.default_rng(SEED).permutation(len(authors))[:_MAX_POOL_SIZE].tolist()
    return AuthorPool.predict(profiler, [authors[row] for row in rows])


def _load_gender_authors(loader: CorpusLoader, name: str) -> list[Author]:
    authors = loader.load_authors([name])
    return [replace(author, labels={"gender": author.labels["gender"]}) for author in authors]


def _iter_fold_pools(
    authors: Sequence[Author], fold_count: int, seed: int = SEED
) -> Iterator[tuple[list[Author], dict[int, AuthorPool]]]:
    """Yield each fold's training authors, and its test authors' pool for each number of posts."""
    for split in split_authors(authors, fold_count, seed):
        training_authors, test_authors = ([authors[row] for row in rows] for rows in split)
        profiler = train(training_authors)
        yield (
            training_authors,
            {count: AuthorPool.predict(profiler, test_authors, count) for count in POST_COUNTS},
        )


def _predict_out_of_fold(authors: Sequence[Author]) -> dict[int, ValidationData]:
    folds = [pools for _, pools in _iter_fold_pools(authors, 5)]
    return {
        count: (
            np.concatenate([pools[count].inputs["gender"].probabilities for pools in folds]),
            np.concatenate([~pools[count].is_female for pools in folds]).astype(int),
        )
        for count in POST_COUNTS
    }


def _compute_coverage(trials: Sequence[Trial]) -> float:
    return fmean(trial.low <= trial.truth <= trial.high for trial in trials)


def _format_measures(trials: Sequence[Trial]) -> list[str]:
    """Return the cells for `_MEASURES`."""
    by_share = ([trial for trial in trials if trial.truth == share] for share in FEMALE_SHARES)
    return [
        f"{_compute_coverage(trials):.1%}",
        ", ".join(f"{100 * _compute_coverage(subset):.0f}" for subset in by_share),
        _format_points([abs(trial.estimate - trial.truth) for trial in trials]),
        _format_points([trial.high - trial.low for trial in trials]),
    ]


def _format_points(fractions: Sequence[float]) -> str:
    return f"{100 * fmean(fractions):.1f}"
