"""`authorprof.evaluate`: scores profiles in memory, data frames or files."""

import logging
from collections.abc import Sequence
from os import PathLike
from typing import Any, cast

from authorprof.editions import get_edition
from authorprof.evaluation.diagnostics import describe_unmatched_labels
from authorprof.evaluation.matching import score_run
from authorprof.evaluation.results import Evaluation
from authorprof.evaluation.runs import read_run
from authorprof.evaluation.scoring import score_profiles
from authorprof.evaluation.truth import Truth, build_datasets, load_truth
from authorprof.io.tables import Input, TableOptions, is_frame
from authorprof.labels import to_names
from authorprof.records import Author, Corpus, Profile
from authorprof.text.languages import parse_language_code

log = logging.getLogger(__name__)


def evaluate(
    truth: Sequence[Author] | Corpus | Input | Sequence[Input],
    profiles: Sequence[Profile] | Input,
    edition: int | None = None,
    *,
    by: str | Sequence[str] = (),
    labels: str | Sequence[str] = (),
    lang: str | None = None,
    **table_options: Any,
) -> Evaluation:
    """Score predictions against true labels, by language.

    Each trait that both sides have is scored over the authors who have a true label for it. An
    author with no prediction is unanswered, and counts as wrong.

    Args:
        truth: Labelled authors, a corpus, a pandas or Polars frame with `author` and a column per
            trait, or one or more paths as for `authorprof evaluate -t`.
        profiles: A profile for each author of `truth`, in the same order. Alternatively, a frame
            such as `predict_table` returns, or the path of a run; these are matched by author id.
        edition: The PAN year whose final score to use. By default, that of the corpus or files.
        by: One or more columns or traits of the truth, within whose groups to report the errors.
        labels: The columns of a truth table to score; by default, all that are predicted.
            `NAME:number` or `NAME:category` sets the type of a column.
        lang: Score only this language, and assume it for authors without a language.
        table_options: How to read a truth table, such as `author_column` or `not_missing`.
    """
    by, lang = to_names(by), parse_language_code(lang)
    options = TableOptions(**table_options, labels=to_names(labels), extra=by)
    if isinstance(truth, Corpus):
        edition, truth = edition or truth.edition, truth.authors
    pan_edition = None if edition is None else get_edition(edition)
    truth_items: list[Any] = [truth] if _is_input(truth) else list(cast("Sequence[Any]", truth))
    is_truth_input = bool(truth_items) and _is_input(truth_items[0])

    if _is_input(profiles):
        run = read_run(cast("Input", profiles), options)
        if is_truth_input:
            true_labels = load_truth(truth_items, [run], pan_edition, lang, options)
        else:
            true_labels = Truth(build_datasets(truth_items, [run], lang), pan_edition)
        return score_run(run, true_labels, by).evaluation

    if is_truth_input or lang or labels or table_options:
        raise TypeError(
            "profiles have no ids: pass truth as authors in the same order, without lang, labels "
            "or table options, or pass the predictions as a data frame"
        )
    evaluation = score_profiles(truth_items, cast("Sequence[Profile]", profiles), pan_edition, by)
    for message in describe_unmatched_labels(evaluation):
        log.warning("%s", message)
    return evaluation


def _is_input(value: object) -> bool:
    return isinstance(value, str | PathLike) or is_frame(value)
