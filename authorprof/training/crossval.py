"""Cross-validation on folds or left-out corpora, tests on another corpus, and grid search."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np

from authorprof._utils.formatting import format_count, format_list
from authorprof._utils.parallel import map_in_processes
from authorprof._utils.progress import track_progress
from authorprof.errors import AuthorprofError
from authorprof.methods.fitting.folds import split_authors
from authorprof.methods.fitting.learner import Learner
from authorprof.methods.fitting.settings import SettingError, Settings
from authorprof.profiler import Profiler
from authorprof.records import BatchPredictions
from authorprof.storage.model import DEFAULT_METHOD
from authorprof.training.base_models import find_known_authors
from authorprof.training.cleaning import CleanAuthor, collect_texts
from authorprof.training.corpora import LoadedCorpora, TrainingData, has_separate_ids
from authorprof.training.dataset import Dataset
from authorprof.training.results import CrossValidationResult, Fold, GridPoint, evaluate_folds
from authorprof.training.train import Trainer

log = logging.getLogger(__name__)

_Batch = tuple[Sequence[CleanAuthor], BatchPredictions]


def cross_validate(
    authors: TrainingData,
    method: str = DEFAULT_METHOD,
    *,
    folds: int = 5,
    group: str | None = None,
    leave_corpus_out: bool = False,
    test: TrainingData | None = None,
    grid: Mapping[str, Any] | None = None,
    trials: int | None = None,
    **options: Any,
) -> CrossValidationResult:
    """Score a method on authors that it was not trained on, as `authorprof crossval` does.

    Args:
        authors: One or several labelled corpora, as for `train`, in any number of languages.
        method: "ensemble", "de-svm" or "spi".
        folds: The number of stratified folds.
        group: A column, or key of `Author.extra`. Authors with equal values share a fold.
        leave_corpus_out: Hold out one corpus, or value of `domain`, at a time instead of a fold.
        test: A corpus to score instead of the folds, with a model of all `authors`.
        grid: The values to search for each of some settings, such as `{"C": [1, 10]}`.
        trials: The number of grid points to sample. By default, all are tried.
        **options: The other keywords of `train`, such as `labels`, `seed` and the settings.
    """
    if folds < 2:
        raise SettingError(f"folds must be at least 2, not {folds}")
    trainer = Trainer(method, group=group, **options)
    grid = grid or {}
    candidates = list_candidates(trainer.settings, grid, trials, trainer.seed)
    corpora = trainer.loader.load_corpora(authors)
    experiment = _Experiment(trainer, corpora)
    test_corpora = None
    if test is not None:
        test_corpora = experiment.remove_overlap(trainer.loader.load_test_corpora(test))

    folds_by_candidate: list[list[Fold]] = []
    if test_corpora is None or len(candidates) > 1:
        folds_by_candidate = (
            experiment.predict_left_out_corpora(candidates)
            if leave_corpus_out
            else experiment.predict_folds(candidates, folds)
        )
    ranking = [
        (settings, evaluate_folds(candidate_folds, corpora.edition))
        for settings, candidate_folds in zip(candidates, folds_by_candidate, strict=False)
        if grid
    ]
    ranking.sort(key=lambda entry: -entry[1].score)
    best_settings = ranking[0][0] if ranking else candidates[0]

    if test_corpora:
        reported_folds = [experiment.predict_test(best_settings, test_corpora)]
        design = f"tested on {reported_folds[0].name}"
    else:
        reported_folds = select_nested_folds(folds_by_candidate, corpora.edition)
        design = "each corpus left out" if leave_corpus_out else f"{folds} folds"
    origin = f" from {options['start']}" if options.get("start") else ""
    return CrossValidationResult(
        title=f"{method}{origin}, {design}",
        method=method,
        settings=best_settings.to_dict(),
        grid=[
            GridPoint({name: getattr(settings, name) for name in grid}, evaluation)
            for settings, evaluation in ranking
        ],
        folds=reported_folds,
        is_test=test_corpora is not None,
        edition=(test_corpora or corpora).edition,
        errors=corpora.errors + (test_corpora.errors if test_corpora else []),
    )


def list_candidates(
    settings: Settings, grid: Mapping[str, Any], trials: int | None, seed: int
) -> list[Settings]:
    """Return `settings` changed to each point of `grid`, or to `trials` random points.

    A setting's values may be one comma-separated string. Candidates that can share their features
    are adjacent.
    """
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    if trials is not None and trials < 1:
        raise SettingError(f"trials must be at least 1, not {trials}")
    if trials is not None and not grid:
        raise SettingError(f"trials={trials} needs a grid, from which it samples points")
    value_lists = {}
    for name, values in grid.items():
        value_list = values.split(",") if isinstance(values, str) else values
        if not isinstance(value_list, Iterable) or not (value_list := list(value_list)):
            raise SettingError(f"grid[{name!r}] must be a list of values, not {values!r}")
        for value in value_list:  # also those that the sample leaves out
            settings.with_changes({name: value})
        value_lists[name] = value_list
    points = ParameterGrid(value_lists)
    if trials is not None and trials < len(points):
        points = ParameterSampler(value_lists, trials, random_state=seed)
    return sorted(map(settings.with_changes, points), key=Settings.get_feature_signature)


def select_nested_folds(
    folds_by_candidate: Sequence[Sequence[Fold]], edition: int | None
) -> list[Fold]:
    """Return each fold as predicted by the candidate with the best score on the other folds.

    The best score of a search is biased, because the same authors selected the candidate. Here a
    fold's own predictions have no influence on the choice of its settings.
    """
    if len(folds_by_candidate) == 1:
        return list(folds_by_candidate[0])
    selected_folds = []
    for index in range(len(folds_by_candidate[0])):
        scores = [
            evaluate_folds([*folds[:index], *folds[index + 1 :]], edition).score
            for folds in folds_by_candidate
        ]
        selected_folds.append(folds_by_candidate[int(np.argmax(scores))][index])
    return selected_folds


class _Experiment:
    """Fits models to subsets of `corpora`, and predicts the authors who were held out."""

    def __init__(self, trainer: Trainer, corpora: LoadedCorpora) -> None:
        self._trainer, self._corpora = trainer, corpora
        self._datasets = trainer.build_datasets(corpora)
        for dataset in self._datasets:
            dataset.build_training_sets()  # refuses invalid labels before any slow step

    def predict_folds(self, candidates: Sequence[Settings], fold_count: int) -> list[list[Fold]]:
        """Return the folds of each candidate. Features are computed once, from all the text."""
        splits_by_dataset = [self._split_dataset(each, fold_count) for each in self._datasets]
        batches: list[dict[str, list[_Batch]]] = [defaultdict(list) for _ in candidates]
        for dataset, splits in zip(self._datasets, splits_by_dataset, strict=True):
            learners = self._iter_learners(dataset, candidates)
            for batches_by_fold, learner in zip(batches, learners, strict=True):
                fold_batches = self._predict_splits(dataset, learner, splits)
                progress = track_progress(fold_batches, f"folds, {dataset.lang}", fold_count)
                for fold_number, batch in enumerate(progress, 1):
                    batches_by_fold[f"fold {fold_number}"].append(batch)
        return [[Fold(*item) for item in batches_by_fold.items()] for batches_by_fold in batches]

    def predict_left_out_corpora(self, candidates: Sequence[Settings]) -> list[list[Fold]]:
        """Return a fold per domain for each candidate. Not even features come from that domain."""
        for dataset in self._datasets:
            if len(dataset.texts.domain_names) < 2:
                raise AuthorprofError(
                    f"cannot leave a corpus out, because {dataset.lang} has only "
                    f"{dataset.texts.domain_names[0]}: repeat -i, or use --domain COLUMN. Corpora "
                    "with an author id in common count as one"
                )
        batches: list[dict[str, list[_Batch]]] = [defaultdict(list) for _ in candidates]
        for dataset in self._datasets:
            scored_authors = _list_scored_authors(dataset)[1]
            group_ids = dataset.texts.group_ids
            for domain_id, domain in enumerate(dataset.texts.domain_names):
                if not (tested := [each for each in scored_authors if each.domain == domain]):
                    continue
                log.info("Leaving out %s", domain)
                is_related = np.isin(group_ids, group_ids[dataset.texts.domain_ids == domain_id])
                training_authors = list(compress(dataset.authors, ~is_related))
                subset = self._trainer.build_dataset(self._corpora, dataset.lang, training_authors)
                learners = self._iter_learners(subset, candidates)
                for batches_by_fold, learner in zip(batches, learners, strict=True):
                    batch = _fit_and_predict(subset, learner, None, tested, self._corpora.edition)
                    batches_by_fold[domain].append(batch)
        return [[Fold(*item) for item in batches_by_fold.items()] for batches_by_fold in batches]

    def predict_test(self, settings: Settings, test: LoadedCorpora) -> Fold:
        """Train on all authors, and predict `test`, which `remove_overlap` has filtered."""
        batches = []
        for dataset in self._datasets:
            if authors := test.authors_by_lang.get(dataset.lang):
                learner = self._trainer.create_learner(dataset, settings)
                batches.append(_fit_and_predict(dataset, learner, None, authors, test.edition))
        return Fold(", ".join(test.editions), batches)

    def remove_overlap(self, test: LoadedCorpora) -> LoadedCorpora:
        """Return `test` without the training authors, their duplicates and their groups."""
        datasets = {dataset.lang: dataset for dataset in self._datasets}
        authors_by_lang: dict[str, list[CleanAuthor]] = defaultdict(list)
        ids_by_reason: dict[str, list[str]] = defaultdict(list)
        for lang, authors in test.authors_by_lang.items():
            reasons = self._find_exclusion_reasons(datasets.get(lang), authors)
            for author, reason in zip(authors, reasons, strict=True):
                if reason:
                    ids_by_reason[reason].append(author.id)
                else:
                    authors_by_lang[lang].append(author)
        name = ", ".join(test.editions)
        for reason, ids in ids_by_reason.items():
            count = format_count(len(ids), "author")
            log.warning("%s: left out %s %s: %s", name, count, reason, format_list(ids))
        if not authors_by_lang:
            raise AuthorprofError(f"{name}: no author is left to test on")
        return test._replace(authors_by_lang=authors_by_lang)

    def _find_exclusion_reasons(
        self, dataset: Dataset | None, authors: Sequence[CleanAuthor]
    ) -> list[str]:
        """Return why each of the test `authors` must not be scored, or the empty string."""
        if dataset is None:
            return ["in a language that the training corpora lack"] * len(authors)
        has_ids = self._trainer.loader.table_options.author_column is not None
        has_common_ids = has_ids and not has_separate_ids(dataset.authors, authors)
        training_ids = {author.id for author in dataset.authors if has_common_ids}
        all_texts = replace(collect_texts([*dataset.authors, *authors]), author_ids=())
        training_groups, test_groups = np.split(all_texts.group_ids, [len(dataset.authors)])
        conditions = {
            "whom the starting model was trained on": find_known_authors(
                dataset.base_model, collect_texts(authors)
            ),
            "with the id of a training author": np.array([a.id in training_ids for a in authors]),
            "with the text or group of a training author": np.isin(test_groups, training_groups),
            "with no label": np.array([not author.labels for author in authors]),
        }
        return list(np.select(list(conditions.values()), list(conditions), "").tolist())

    def _split_dataset(
        self, dataset: Dataset, fold_count: int
    ) -> list[tuple[list[int], list[CleanAuthor]]]:
        """Return each fold's training indices into `dataset`, and its test authors."""
        indices, authors = _list_scored_authors(dataset)
        # The authors with no text come last. They are never trained on, so each is a group.
        empty_group_ids = len(dataset.authors) + np.arange(len(authors) - len(indices))
        group_ids = np.append(dataset.texts.group_ids[indices], empty_group_ids)
        if (group_count := len(np.unique(group_ids))) < len(authors):
            message = "The %d authors in %s form %s, and no group is split between folds"
            log.info(message, len(authors), dataset.lang, format_count(group_count, "group"))
        return [
            ([indices[i] for i in training if i < len(indices)], [authors[i] for i in test])
            for training, test in split_authors(authors, fold_count, self._trainer.seed, group_ids)
        ]

    def _iter_learners(self, dataset: Dataset, candidates: Sequence[Settings]) -> Iterator[Learner]:
        learner = self._trainer.create_learner(dataset, candidates[0])
        for settings in candidates:
            yield (learner := learner.with_settings(settings))

    def _predict_splits(
        self,
        dataset: Dataset,
        learner: Learner,
        splits: Sequence[tuple[list[int], list[CleanAuthor]]],
    ) -> Iterator[_Batch]:
        def predict_split(index: int) -> BatchPredictions:
            return _fit_and_predict(dataset, learner, *splits[index], self._corpora.edition)[1]

        # Folds run in parallel unless one fit uses all cores. A last fold that would run alone is
        # fitted afterwards instead, with the cores to itself.
        jobs, indices = self._trainer.jobs, range(len(splits))
        parallel_count = 0 if learner.uses_all_jobs else len(splits) - (len(splits) % jobs == 1)
        predictions = chain(
            map_in_processes(predict_split, indices[:parallel_count], jobs),
            map(predict_split, indices[parallel_count:]),
        )
        return zip((authors for _, authors in splits), predictions, strict=True)


def _list_scored_authors(dataset: Dataset) -> tuple[list[int], list[CleanAuthor]]:
    """Return the indices of the authors to score, and those authors followed by the empty ones."""
    if known_ids := dataset.known_ids:
        count, ids = format_count(len(known_ids), "author"), format_list(known_ids)
        log.warning("Not scoring %s whom the starting model was trained on: %s", count, ids)
    indices = [
        i for i, each in enumerate(dataset.authors) if each.labels and each.id not in known_ids
    ]
    empty_authors = [author for author in dataset.empty_authors if author.labels]
    return indices, [dataset.authors[index] for index in indices] + empty_authors


def _fit_and_predict(
    dataset: Dataset,
    learner: Learner,
    training_indices: Sequence[int] | None,
    authors: Sequence[CleanAuthor],
    edition: int | None,
) -> _Batch:
    """Fit a model to all of `dataset` or to `training_indices`, and predict `authors`."""
    training_sets = dataset.build_training_sets(training_indices, learner.settings.is_balanced())
    profiler = Profiler(dataset.fit_model(learner, training_sets), edition)
    post_counts = [author.post_count for author in authors]
    predictions = profiler.predict_texts(collect_texts(authors), post_counts)
    # PAN's scorers need a value for an author with no text, who keeps the prior.
    has_prediction = predictions.has_prediction | [author.requires_prediction for author in authors]
    ids = [author.id for author in authors]
    return authors, replace(predictions, ids=ids, has_prediction=has_prediction)
