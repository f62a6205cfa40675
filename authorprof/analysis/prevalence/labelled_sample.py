"""The table of true labels that `--labelled` names, and the classes that its labels form."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.formatting import format_count, format_list
from authorprof.analysis.prevalence.population import Groups, make_natural_sort_key
from authorprof.analysis.prevalence.sample_estimator import GroupSample
from authorprof.analysis.sampling import AUTHOR_COLUMN, POSTS_COLUMN, WEIGHT_COLUMN
from authorprof.errors import AuthorprofError
from authorprof.io.tables import (
    CATEGORY,
    NUMBER,
    SHEET_ID_COLUMN,
    Input,
    TableOptions,
    find_label_columns,
    open_label_table,
    read_label_table,
)
from authorprof.labels import (
    AGE_GROUPS,
    is_id_or_free_text,
    make_bin_labels,
    match_labels,
    match_trait,
    parse_range,
)
from authorprof.records import Author, ReadError

log = logging.getLogger(__name__)

OTHER = "other"
"""The class of an author whom none of the model's classes fits."""

_NUMBER_PATTERN = re.compile(r"-?\d+(?:\.\d+)?")
_MAX_NUMERIC_CLASSES = 12  # a numeric trait with more distinct values needs bins


class TraitSample(NamedTuple):
    """The labelled authors of one trait in one language."""

    table_name: str
    classes: list[str]
    groups: dict[str | None, GroupSample]
    """A group that has no labelled author is absent."""


@dataclass(frozen=True)
class LabelledSample:
    """The true labels of a random sample of authors."""

    name: str
    labels: dict[str, dict[str, str]]
    """By trait and author id."""
    weights: dict[str, float]
    """The sampling weights by author id."""
    bin_labels: dict[str, list[str]]
    """The classes of each trait that `bins` applies to."""
    errors: Sequence[ReadError]

    @classmethod
    def read(
        cls,
        source: Input,
        options: TableOptions,
        traits: Sequence[str],
        model_traits: Sequence[str],
        bins: Sequence[float],
    ) -> Self:
        """Read the columns for `traits` from a table, or by default all of its label columns.

        `bins` are cut points: for age if it is read, and otherwise for every numeric trait.
        """
        table = open_label_table(source, options)
        columns = table.read_column_names()
        candidates = traits or _list_default_traits(columns, options, model_traits)
        names = list(find_label_columns(table, candidates))
        has_weights = bool(match_trait(WEIGHT_COLUMN, columns))
        typed_names = [f"{name}:{CATEGORY}" for name in names]
        corpus = read_label_table(table, typed_names + [f"{WEIGHT_COLUMN}:{NUMBER}"] * has_weights)
        authors = [author for author in corpus.authors if author.labels.keys() & names]
        if names and not authors:
            raise AuthorprofError(
                f"{table.name} has no labels: every cell of {format_list(names)} is empty"
            )
        labels = {
            name: {
                author.id: str(author.labels[name]) for author in authors if name in author.labels
            }
            for name in names
        }
        weights = {
            author.id: _get_weight(table.name, author) if has_weights else 1 for author in authors
        }

        binned_traits = _find_binned_traits(labels) if bins else []
        labels = {
            name: column
            for name, column in labels.items()
            if column and (traits or name in binned_traits or _is_trait(name, column.values()))
        }
        if not labels:
            expected = " or ".join(traits or model_traits) or "any trait"
            raise AuthorprofError(f"{table.name} has no column of labels for {expected}")
        if bins and not binned_traits:
            raise AuthorprofError(f"--bins needs numeric labels, and {table.name} has none")
        bin_labels = {name: make_bin_labels(bins) for name in binned_traits}
        return cls(table.name, labels, weights, bin_labels, corpus.errors)

    def check_ids(self, population_ids: Collection[str]) -> None:
        """Log the labelled authors who are not in the population, or fail if none of them is."""
        unmatched_ids = [author_id for author_id in self.weights if author_id not in population_ids]
        if len(unmatched_ids) == len(self.weights):
            raise AuthorprofError(f"{self.name} has a label for none of the authors in the input")
        if unmatched_ids:
            log.warning(
                "%s: left out %s not in the input, or with no words, language or prediction: %s",
                self.name,
                format_count(len(unmatched_ids), "author"),
                format_list(unmatched_ids),
            )

    def select(self, trait: str, model_classes: Sequence[str], groups: Groups) -> TraitSample:
        """Return the labelled authors among `groups`, with their labels as class indices."""
        labels = self.labels.get(trait, {})
        rows_by_group = {
            name: {author_id: row for row, author_id in enumerate(group.ids) if author_id in labels}
            for name, group in groups.items()
        }
        used_labels = {labels[author_id] for rows in rows_by_group.values() for author_id in rows}
        classes, class_by_label = self._assign_classes(trait, used_labels, model_classes)
        samples = {}
        for name, rows in rows_by_group.items():
            if rows:
                indices = [classes.index(class_by_label[labels[author_id]]) for author_id in rows]
                weights = np.array([self.weights[author_id] for author_id in rows])
                samples[name] = GroupSample(
                    np.array(list(rows.values())), np.array(indices), weights / weights.sum()
                )
        return TraitSample(self.name, classes, samples)

    def _assign_classes(
        self, trait: str, labels: set[str], model_classes: Sequence[str]
    ) -> tuple[list[str], dict[str, str]]:
        """Return the classes to report, and the class of each of `labels`."""
        classes = self.bin_labels.get(trait, model_classes)
        matches = match_labels(trait, labels, [*classes, OTHER])
        numbers = set(filter(_NUMBER_PATTERN.fullmatch, labels))
        needs_classes = len(matches) < len(labels) and trait not in self.bin_labels
        if needs_classes and numbers and match_trait("age", [trait]):
            classes = [name for name in classes if parse_range(name)] or AGE_GROUPS
            matches = dict.fromkeys(numbers, OTHER) | match_labels(trait, labels, [*classes, OTHER])
        elif needs_classes:
            if len(numbers) > _MAX_NUMERIC_CLASSES:
                raise AuthorprofError(f"{self.name}: {trait} is a number, so it needs --bins")
            if is_id_or_free_text(self.labels[trait].values()):
                raise AuthorprofError(f"{self.name}: {trait} is an id or free text, not a trait")
            # The sample's ranges may overlap the model's, so the two sets are never mixed.
            if not any(name in classes and not parse_range(name) for name in matches.values()):
                classes = []
            matches = {label: label for label in labels} | match_labels(trait, labels, classes)
        if unmatched := sorted(map(repr, labels - matches.keys())):
            raise AuthorprofError(
                f"{self.name}: the {trait} {format_list(unmatched)} is not inside one of the bins "
                f"{', '.join(classes)}. An unknown label is an empty cell"
            )
        new_classes = sorted(set(matches.values()) - set(classes), key=make_natural_sort_key)
        return [*classes, *new_classes], matches


def _get_weight(table_name: str, author: Author) -> float:
    if (weight := float(author.labels.get(WEIGHT_COLUMN, 0))) <= 0:
        raise AuthorprofError(
            f"{table_name}: the {WEIGHT_COLUMN} of author {author.id!r} must be a positive number"
        )
    return weight


def _list_default_traits(
    columns: Sequence[str], options: TableOptions, model_traits: Sequence[str]
) -> list[str]:
    """Return the models' traits, and then the other columns that may hold labels."""
    if posts_column := match_trait(POSTS_COLUMN, columns):  # a sheet has its traits after this
        columns = columns[columns.index(posts_column) + 1 :]
    elif match_trait(options.text_column, columns):  # the other columns may describe the posts
        columns = []
    id_columns = options.author_column, AUTHOR_COLUMN, SHEET_ID_COLUMN
    other_columns = options.lang_column, options.split_by, WEIGHT_COLUMN
    known_names = [name for name in (*model_traits, *id_columns, *other_columns) if name]
    return [
        *model_traits,
        *(name for name in columns if name and not match_trait(name, known_names)),
    ]


def _find_binned_traits(labels: dict[str, dict[str, str]]) -> list[str]:
    columns = {name: column.values() for name, column in labels.items() if column}
    if age := match_trait("age", columns):
        return [age]
    return [name for name, values in columns.items() if any(map(_NUMBER_PATTERN.fullmatch, values))]


def _is_trait(name: str, labels: Collection[str]) -> bool:
    """Return whether a column that the user did not name holds classes, or ages in years."""
    if all(map(_NUMBER_PATTERN.fullmatch, labels)):
        return bool(match_trait("age", [name])) or len(set(labels)) <= _MAX_NUMERIC_CLASSES
    return not is_id_or_free_text(labels)
