"""Matches the predictions of a run with each language's truth by author id, and scores them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from authorprof._utils.formatting import escape_control_characters, format_count, format_list
from authorprof.editions import PERSONALITY, Edition
from authorprof.errors import AuthorprofError
from authorprof.evaluation import diagnostics
from authorprof.evaluation.ranking import LanguageScores
from authorprof.evaluation.results import Evaluation
from authorprof.evaluation.runs import Run
from authorprof.evaluation.scoring import LanguageTruth, build_evaluation, score_language
from authorprof.evaluation.truth import Truth, get_only_language
from authorprof.records import Label
from authorprof.text.languages import get_equivalent_codes

log = logging.getLogger(__name__)


class Match(NamedTuple):
    """A dataset and the predictions for its language."""

    dataset: LanguageTruth
    row_by_id: Mapping[str, int]
    """Indices into the rows of the run, including those of ids that the dataset lacks."""


class ScoredRun(NamedTuple):
    """A run, the datasets that it was matched with, and its evaluation."""

    run: Run
    edition: Edition | None
    matches: Sequence[Match]
    """In the order in which the official scorer reports their languages."""
    evaluation: Evaluation


def score_run(run: Run, truth: Truth, by: Sequence[str]) -> ScoredRun:
    """Match `run` with `truth`, log a warning for each likely mistake, and score it."""
    edition = truth.edition
    matches, unscored_languages = _match_datasets(run, truth.datasets)
    official_edition = edition if edition and edition.scorer and run.is_pan else None
    if official_edition:
        rows = (row for match in matches for row in match.row_by_id.values())
        _log_warnings(run.name, diagnostics.describe_layout_problems(run, rows, official_edition))
    languages = [_score_match(run, match, truth, official_edition, by) for match in matches]
    if not any(language.traits for language in languages):
        raise AuthorprofError(
            f"{run.name}: the truth labels none of its traits ({format_list(run.columns)})"
        )
    evaluation = build_evaluation(languages, edition, unscored_languages)
    _log_warnings(run.name, diagnostics.describe_unmatched_labels(evaluation))
    order = {lang: index for index, lang in enumerate(edition.languages)} if edition else {}
    matches.sort(key=lambda match: order.get(match.dataset.lang or "", len(order)))
    return ScoredRun(run, edition, matches, evaluation)


def _score_match(
    run: Run, match: Match, truth: Truth, official_edition: Edition | None, by: Sequence[str]
) -> LanguageScores:
    """`official_edition` is the edition whose official scorer could read `run`, if there is one."""
    edition, lang = truth.edition, match.dataset.lang
    keys = run.get_trait_keys(edition)
    dataset = match.dataset.rename_traits(keys)
    unscored_traits = set()
    if edition and lang and lang in edition.languages:  # such as age in Dutch
        unscored_traits = set(edition.columns) - set(edition.get_traits(lang))
    keys = {t: key for t, key in keys.items() if t in dataset.labels and t not in unscored_traits}
    rows = np.array([match.row_by_id.get(author_id, -1) for author_id in dataset.ids])
    columns = {trait: run.get_column(key).take(rows) for trait, key in keys.items()}
    use_aliases = not (run.is_pan and truth.is_pan)  # PAN files score as with the official scorer

    location = f"{run.name} ({lang})" if lang else run.name
    _log_warnings(
        location, diagnostics.describe_unmatched_ids(dataset.ids, match.row_by_id, official_edition)
    )
    for trait, key in keys.items():
        messages = diagnostics.describe_invalid_values(
            run, key, rows, dataset.labels[trait], official_edition, use_aliases=use_aliases
        )
        _log_warnings(location, messages)
        if run.is_pan and trait in PERSONALITY:
            numbers = list(map(_parse_number, columns[trait].labels))
            columns[trait] = columns[trait]._replace(labels=numbers)
    for key, trait in official_edition.unranked.items() if official_edition else ():
        if key in run.columns and trait in dataset.labels:
            columns[key] = run.columns[key].take(rows)
            dataset = replace(dataset, labels={**dataset.labels, key: dataset.labels[trait]})
    return score_language(dataset, columns, edition, by, use_aliases=use_aliases)


def _parse_number(attribute: Label | None) -> float | None:
    try:
        return None if attribute is None else float(attribute)
    except ValueError:
        return 0.0  # as the official scorer reads it


def _match_datasets(run: Run, datasets: Sequence[LanguageTruth]) -> tuple[list[Match], list[str]]:
    """Return the matches, and the languages for which `run` has no predictions.

    As in PAN, a language with no directory is not scored, and one with an empty directory scores 0.
    """
    is_only_dataset = len(datasets) == 1
    rows_by_lang: dict[str | None, list[int]] = defaultdict(list)
    rows_by_lang |= {lang: [] for lang in run.directories.values() if lang}
    for row, lang in enumerate(run.langs if is_only_dataset else run.inferred_langs):
        rows_by_lang[lang].append(row)

    matches, unscored_languages = [], []
    for dataset in datasets:
        true_ids = set(dataset.ids)
        known_rows = {row for row, author_id in enumerate(run.ids) if author_id in true_ids}
        rows = _select_rows(dataset.lang, rows_by_lang, known_rows, is_only_dataset)
        if rows is None:
            unscored_languages.append(dataset.lang or dataset.source)
            continue
        lang = dataset.lang or get_only_language(
            run.inferred_langs[row] for row in known_rows.intersection(rows) or rows
        )
        matches.append(Match(replace(dataset, lang=lang), _index_by_id(run, rows)))
    message = f"{run.name} has no predictions for {format_list(unscored_languages)}"
    if not matches:
        raise AuthorprofError(message)
    if unscored_languages:
        log.warning("%s: not scored", message)
    return matches, unscored_languages


def _select_rows(
    lang: str | None,
    rows_by_lang: Mapping[str | None, list[int]],
    known_rows: set[int],
    is_only_dataset: bool,
) -> list[int] | None:
    """Return the rows of the run that belong to a dataset, or None if the run skips its `lang`.

    `known_rows` are the rows whose id the dataset has.
    """
    if is_only_dataset and lang is None:
        relevant_groups = [
            rows for rows in rows_by_lang.values() if not known_rows.isdisjoint(rows)
        ]
        return [row for rows in relevant_groups or rows_by_lang.values() for row in rows]
    if is_only_dataset and set(rows_by_lang) <= {None}:
        return rows_by_lang.get(None, [])
    # A row with no language, or with an equivalent code (`no` for `nb`), is matched by its id.
    other_langs = [None, *get_equivalent_codes(lang)[1:]] if lang else [None]
    other_rows = [r for code in other_langs for r in rows_by_lang.get(code, []) if r in known_rows]
    if lang and lang in rows_by_lang:
        return rows_by_lang[lang] + other_rows
    return other_rows or None


def _index_by_id(run: Run, rows: Sequence[int]) -> dict[str, int]:
    """Return the first of `rows` for each id. Rows that share an id must have equal labels."""
    row_by_id: dict[str, int] = {}
    duplicates = [
        (first, row) for row in rows if (first := row_by_id.setdefault(run.ids[row], row)) != row
    ]
    conflicts = [
        run.ids[row] + (f" ({run.files[first]}, {run.files[row]})" if run.is_pan else "")
        for first, row in duplicates
        if any(column.labels[first] != column.labels[row] for column in run.columns.values())
    ]
    remark = "; the official jars would count every copy" if run.is_pan else ""
    if conflicts:
        raise AuthorprofError(
            f"{run.name}: different predictions for one id: {format_list(conflicts)}: "
            f"keep one{remark}"
        )
    if ids := sorted({run.ids[row] for _, row in duplicates}):
        count = format_count(len(ids), "duplicate id")
        _log_warnings(run.name, [f"counted {count} once ({format_list(ids)}){remark}"])
    return row_by_id


def _log_warnings(location: str, messages: Iterable[str]) -> None:
    for message in messages:
        log.warning("%s: %s", location, escape_control_characters(message))
