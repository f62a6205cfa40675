"""Computes an `Evaluation` from aligned columns of true labels and predictions."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import FloatArray, IntArray
from authorprof.editions import PERSONALITY, PERSONALITY_RANGE, Edition
from authorprof.errors import AuthorprofError
from authorprof.evaluation.metrics import UNANSWERED, Accuracy, LabelAccuracy, Rmse, TraitMetric
from authorprof.evaluation.ranking import Grouping, LanguageScores
from authorprof.evaluation.results import Evaluation
from authorprof.labels import (
    format_label,
    make_bin_labels,
    match_labels,
    match_trait,
    match_traits,
    merge_aliases,
    parse_range,
)
from authorprof.records import Author, Label, Profile

ANY_LANGUAGE = "all"
"""The name under which authors without a language are scored."""
MAX_PREDICTED_MAGNITUDE = 1e50
"""A larger number counts as no prediction, so that its square cannot overflow."""
MAX_CLASS_COUNT = 5000
"""The limit on a trait's true and predicted labels together. It bounds the confusion matrix."""

type LabelColumn = Sequence[Label | None]


class PredictionColumn(NamedTuple):
    """One trait's predictions for some authors."""

    labels: LabelColumn
    """The predicted label or number of each author, or None."""
    class_scores: Mapping[str, FloatArray] = {}
    """For each class, its probability or score, of shape (n_authors,); NaN where there is none."""
    is_calibrated: bool = False
    """Whether `class_scores` are probabilities."""

    @classmethod
    def from_profiles(cls, profiles: Sequence[Profile], trait: str) -> Self:
        probabilities = to_columns([profile.probabilities.get(trait, {}) for profile in profiles])
        scores = probabilities or to_columns([p.scores.get(trait, {}) for p in profiles])
        class_scores = {name: np.array(values, float) for name, values in scores.items()}
        labels = [profile.labels.get(trait) for profile in profiles]
        return cls(labels, class_scores, is_calibrated=bool(probabilities))

    def take(self, rows: IntArray) -> Self:
        """Return the predictions at the indices `rows`. The index -1 gives no prediction."""
        labels = np.array([*self.labels, None], object)[rows].tolist()
        scores = {name: np.append(x, np.nan)[rows] for name, x in self.class_scores.items()}
        return self._replace(labels=labels, class_scores=scores)


@dataclass(frozen=True)
class LanguageTruth:
    """The true labels of one language's authors, as columns. `lang` is None if it is unknown."""

    lang: str | None
    source: str
    """The name of the file or the frame, for messages."""
    ids: Sequence[str] = field(repr=False)
    labels: Mapping[str, LabelColumn] = field(repr=False)
    """The traits for which at least one author has a label."""
    extra: Mapping[str, LabelColumn] = field(default_factory=dict, repr=False)

    @classmethod
    def from_authors(cls, lang: str | None, source: str, authors: Sequence[Author]) -> Self:
        labels = to_columns([get_known_labels(author) for author in authors])
        extra = to_columns([author.extra for author in authors])
        return cls(lang, source, [author.id for author in authors], labels, extra)

    def rename_traits(self, predicted_traits: Collection[str]) -> Self:
        """Return a copy in which a trait has the name that the predictions use for it."""
        names = match_traits(self.labels, predicted_traits)
        return replace(self, labels={names.get(t, t): column for t, column in self.labels.items()})


def to_columns[V](rows: Sequence[Mapping[str, V]]) -> dict[str, list[V | None]]:
    """Return a column for each key that any of `rows` has, with None where a row lacks it."""
    return {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain(*rows))}


def get_known_labels(author: Author) -> dict[str, Label]:
    """Return the labels as text or floats, without the None and NaN of a data frame's gaps."""
    return {
        trait: label if isinstance(label, str) else float(label)
        for trait, label in author.labels.items()
        if isinstance(label, str) or (label is not None and not math.isnan(label))
    }


def score_profiles(
    authors: Sequence[Author],
    profiles: Sequence[Profile],
    edition: Edition | None,
    by: Sequence[str],
) -> Evaluation:
    """Score each of `profiles` against the labels of the author at the same index."""
    if len(authors) != len(profiles):
        raise AuthorprofError(f"got {len(profiles)} profiles for {len(authors)} authors")
    indices_by_lang = defaultdict(list)
    for index, author in enumerate(authors):
        indices_by_lang[author.lang or None].append(index)
    languages = []
    for lang, indices in indices_by_lang.items():
        language_profiles = [profiles[index] for index in indices]
        traits = {trait for profile in language_profiles for trait in profile.labels}
        columns = {t: PredictionColumn.from_profiles(language_profiles, t) for t in sorted(traits)}
        dataset = LanguageTruth.from_authors(
            lang, "<authors>", [authors[index] for index in indices]
        )
        languages.append(score_language(dataset.rename_traits(columns), columns, edition, by))
    return build_evaluation(languages, edition)


def build_evaluation(
    languages: Iterable[LanguageScores],
    edition: Edition | None,
    unscored_languages: Sequence[str] = (),
) -> Evaluation:
    """Combine those of `languages` in which a trait was scored."""
    scored = {language.name: language for language in languages if language.traits}
    if not scored:
        raise AuthorprofError("nothing to score: no predicted trait has labels in the truth")
    for column in next(iter(scored.values())).groupings:
        if not any(language.groupings[column].names for language in scored.values()):
            raise AuthorprofError(f"cannot group by {column!r}: the truth gives it for no author")
    return Evaluation(dict(sorted(scored.items())), edition and edition.year, unscored_languages)


def score_language(
    dataset: LanguageTruth,
    predictions: Mapping[str, PredictionColumn],
    edition: Edition | None,
    by: Sequence[str],
    *,
    use_aliases: bool = True,
) -> LanguageScores:
    """Score each trait that both `dataset` and `predictions` have. Their rows must correspond.

    Without `use_aliases`, labels are compared as by PAN's scorers, which ignore only letter case.
    """
    metrics: dict[str, TraitMetric] = {}
    for trait, truth in dataset.labels.items():
        if (column := predictions.get(trait)) is None:
            continue
        if is_numeric(truth, column.labels):
            value_range = PERSONALITY_RANGE if edition and trait in PERSONALITY else None
            metrics[trait] = _score_numbers(trait, truth, column.labels, value_range)
        else:
            metrics[trait] = _score_labels(trait, truth, column, use_aliases)
    joint_outcomes = [
        metric.outcomes
        for trait, metric in metrics.items()
        if isinstance(metric, LabelAccuracy) and (edition is None or trait in edition.columns)
    ]
    is_all_correct = np.prod(joint_outcomes, axis=0)  # NaN for an author who lacks a true label
    has_joint = len(joint_outcomes) > 1 and np.isfinite(is_all_correct).any()
    joint = Accuracy(is_all_correct) if has_joint else None
    groupings = {name: _build_grouping(dataset, name) for name in by}
    return LanguageScores(dataset.lang or ANY_LANGUAGE, len(dataset.ids), metrics, joint, groupings)


def is_numeric(truth: LabelColumn, predicted: LabelColumn) -> bool:
    """Return whether a trait is scored by its RMSE. True years against age groups are not."""
    if any(isinstance(label, str) for label in truth):
        return False
    return not any(isinstance(label, str) and parse_range(label) for label in set(predicted))


def _score_numbers(
    trait: str,
    labels: LabelColumn,
    predictions: LabelColumn,
    value_range: tuple[float, float] | None,
) -> Rmse:
    """An unanswered author gets the largest error within `value_range`, or within the truth's."""
    truth = np.array(labels, float)
    try:
        predicted = np.array(predictions, float)
    except ValueError as error:
        raise AuthorprofError(
            f"trait {trait!r} is a number in the truth, but not in the predictions ({error})"
        ) from error
    low, high = value_range or (np.nanmin(truth), np.nanmax(truth))
    is_answered = np.abs(predicted) < MAX_PREDICTED_MAGNITUDE
    errors = np.where(is_answered, predicted - truth, np.maximum(truth - low, high - truth))
    return Rmse(errors**2, truth, np.where(is_answered, predicted, np.nan))


def _score_labels(
    trait: str, true_labels: LabelColumn, column: PredictionColumn, use_aliases: bool
) -> LabelAccuracy:
    truth = _format_labels(true_labels)
    predicted = [label or UNANSWERED for label in _format_labels(column.labels)]
    true_counts = Counter(label for label in truth if label is not None)
    class_scores = _restore_punctuation(column.class_scores, {*true_counts, *predicted})
    run_labels = sorted({*predicted, *class_scores} - {UNANSWERED})
    if use_aliases:
        true_classes, run_classes = _align_labels(trait, true_counts, run_labels)
        truth = [None if label is None else true_classes[label] for label in truth]
    else:
        run_classes = {label: label.lower() for label in run_labels if label.lower() in true_counts}
    predicted_classes = [
        None if true_class is None else run_classes.get(label, label)
        for true_class, label in zip(truth, predicted, strict=True)
    ]

    labels = _list_classes(truth)
    extra_labels = sorted(set(_list_classes(predicted_classes)).difference(labels))
    classes = [*labels, *extra_labels]
    if len(classes) > MAX_CLASS_COUNT:
        raise AuthorprofError(
            f"trait {trait!r} has {len(classes):,} distinct true and predicted labels; the limit "
            f"is {MAX_CLASS_COUNT:,}. Choose the traits to score with --label"
        )
    true_indices, predicted_indices = _encode(truth, classes), _encode(predicted_classes, classes)
    outcomes = np.where(true_indices < 0, np.nan, true_indices == predicted_indices)

    class_scores = _merge_class_scores(class_scores, run_classes, column.is_calibrated)
    confidences = np.full(len(truth), np.nan)
    for index, name in enumerate(classes):
        if column.is_calibrated and name in class_scores:
            np.copyto(confidences, class_scores[name], where=predicted_indices == index)
    return LabelAccuracy(
        outcomes, labels, extra_labels, true_indices, predicted_indices, confidences, class_scores
    )


def _align_labels(
    trait: str, true_counts: Mapping[str, int], run_labels: Sequence[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the class of each true label, and of each of `run_labels` that is not its own class.

    A class has the truth's spelling. Where one side has numbers or narrow ranges and the other has
    wider ranges, the wider ranges are the classes.
    """
    # A truth that distinguishes labels by letter case alone keeps them apart.
    true_classes = {
        label: label if label.casefold() == spelling.casefold() else spelling
        for label, spelling in merge_aliases(trait, true_counts).items()
    }
    classes = sorted(set(true_classes.values()))
    run_classes = _match_ranges(trait, run_labels, classes)
    run_classes |= match_labels(trait, run_labels, classes)
    wider_labels = _match_ranges(trait, set(classes).difference(run_classes.values()), run_labels)
    wider_classes = {name: run_classes.get(label, label) for name, label in wider_labels.items()}
    return {label: wider_classes.get(c, c) for label, c in true_classes.items()}, run_classes


def _match_ranges(trait: str, labels: Collection[str], targets: Collection[str]) -> dict[str, str]:
    """Map `labels` to the ranges among `targets` that contain them.

    If all `targets` are ranges, the numbers outside them are pooled, under names such as `<18`.
    """
    ranges = {target: span for target in targets if (span := parse_range(target))}
    if not ranges:
        return {}
    matches = match_labels(trait, labels, ranges)
    if len(ranges) == len(targets):
        cut_points = sorted(filter(math.isfinite, set(chain(*ranges.values()))))
        numbers = [label for label in labels if label not in matches and not parse_range(label)]
        matches |= match_labels(trait, numbers, make_bin_labels(cut_points))
    return matches


def _restore_punctuation(
    class_scores: Mapping[str, FloatArray], labels: set[str]
) -> dict[str, FloatArray]:
    """Rename each class whose name differs from exactly one of `labels` in punctuation alone.

    R reads the column `age_prob_18-24` as `age_prob_18.24`, and leaves the cells as they are.
    """

    def mask_punctuation(name: str) -> str:
        return re.sub(r"\W", "_", name.lower())

    unscored_labels = defaultdict(list)
    for label in labels.difference(class_scores) if class_scores else ():
        unscored_labels[mask_punctuation(label)].append(label)
    renamed_scores = {}
    for name, scores in class_scores.items():
        candidates = [] if name in labels else unscored_labels[mask_punctuation(name)]
        renamed_scores[candidates[0] if len(candidates) == 1 else name] = scores
    return renamed_scores


def _merge_class_scores(
    class_scores: Mapping[str, FloatArray], run_classes: Mapping[str, str], is_calibrated: bool
) -> dict[str, FloatArray]:
    """Return each class's summed probability, or the margin of its highest score."""
    merged: dict[str, FloatArray] = {}
    combine = np.add if is_calibrated else np.fmax
    for label, scores in class_scores.items():
        name = run_classes.get(label, label)
        merged[name] = combine(merged[name], scores) if name in merged else scores
    if is_calibrated or len(merged) < 2:
        return merged
    # One author's scores may all be high or low, so each counts by its margin over the best other.
    matrix = np.array([*merged.values()])  # (n_classes, n_authors)
    best, second_best = -np.sort(-matrix, axis=0)[:2]  # NaN sorts last
    best_other = np.where(matrix == best, second_best, best)
    return dict(zip(merged, matrix - np.nan_to_num(best_other), strict=True))


def _build_grouping(dataset: LanguageTruth, name: str) -> Grouping:
    columns = {**dataset.labels, **dataset.extra}
    column_name = match_trait(name, columns)
    groups = _format_labels(columns[column_name] if column_name else [None] * len(dataset.ids))
    names = _list_classes(groups)
    return Grouping(names, _encode(groups, names))


def _format_labels(labels: LabelColumn) -> list[str | None]:
    return [None if label is None else format_label(label) for label in labels]


def _list_classes(labels: Iterable[str | None]) -> list[str]:
    return sorted(label for label in set(labels) if label is not None)


def _encode(labels: Sequence[str | None], classes: Sequence[str]) -> IntArray:
    """Return the index in `classes` of each of `labels`, or -1 for None."""
    indices = {label: index for index, label in enumerate([None, *classes], -1)}
    return np.fromiter(map(indices.__getitem__, labels), np.intp, len(labels))
