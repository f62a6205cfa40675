"""Warnings that say why a prediction counts as wrong, and where the official scorer differs.

`official_edition` is always the edition whose official scorer could read the run, or None.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from authorprof._utils.arrays import IntArray
from authorprof._utils.formatting import format_count, format_list
from authorprof.editions import PERSONALITY, PERSONALITY_RANGE, Edition
from authorprof.evaluation.metrics import UNANSWERED
from authorprof.evaluation.results import Evaluation
from authorprof.evaluation.runs import Run
from authorprof.evaluation.scoring import MAX_PREDICTED_MAGNITUDE, LabelColumn, is_numeric
from authorprof.io.pan.truth import read_truth_text
from authorprof.labels import match_labels
from authorprof.records import Label

_WORST_ERROR = "given the largest possible error"


def describe_unmatched_labels(evaluation: Evaluation) -> Iterator[str]:
    """Name the true labels that a run never uses, if it predicts labels that are never true."""
    for lang, language in evaluation.languages.items():
        for trait, metric in language.categorical.items():
            unused_labels = [
                repr(label)
                for label in metric.labels
                if not metric.predicted_counts[label] and label not in metric.class_scores
            ]
            unknown_labels = [repr(label) for label in metric.extra_labels if label != UNANSWERED]
            if unused_labels and unknown_labels:
                yield (
                    f"{lang} {trait}: the run never uses the truth's {format_list(unused_labels)}, "
                    f"and predicts {format_list(unknown_labels)}, which the truth lacks. They "
                    "count as different labels; if they mean the same, spell them alike"
                )


def describe_unmatched_ids(
    true_ids: Sequence[str], predicted_ids: Collection[str], official_edition: Edition | None
) -> Iterator[str]:
    """Name the ids that only one side has."""
    true_id_set = set(true_ids)
    missing_ids = [author_id for author_id in true_ids if author_id not in predicted_ids]
    unknown_ids = [author_id for author_id in predicted_ids if author_id not in true_id_set]
    if missing_ids:
        message = f"{format_count(len(missing_ids), 'author')} with no prediction, counted as wrong"
        if official_edition and PERSONALITY[0] in official_edition.columns:
            message += f" and {_WORST_ERROR} (the official scorer would add no error to the RMSE)"
        yield f"{message}: {format_list(missing_ids)}"
    if unknown_ids:
        count = format_count(len(unknown_ids), "id")
        yield f"ignored {count} that the truth lacks: {format_list(unknown_ids)}"
    if {name.lower() for name in missing_ids} & {name.strip().lower() for name in unknown_ids}:
        yield "some unmatched ids differ from the truth's only in letter case or padding"


def describe_invalid_values(
    run: Run,
    key: str,
    rows: IntArray,
    truth: LabelColumn,
    official_edition: Edition | None,
    *,
    use_aliases: bool,
) -> Iterator[str]:
    """Describe the missing and malformed values in the column `key` of `run`.

    `rows`, of shape (n_authors,), holds the row of the run for each label in `truth`, or -1.
    """
    values = run.get_column(key).labels
    rows_by_value = defaultdict(list)
    for row, label in zip(rows.tolist(), truth, strict=True):
        if row >= 0 and label is not None:
            rows_by_value[values[row]].append(row)
    is_number = is_numeric(truth, [*rows_by_value])
    if unanswered_rows := rows_by_value.pop(None, None):
        count = format_count(len(unanswered_rows), "unanswered author")
        consequence = _describe_missing_value(run, key, is_number, official_edition)
        ids = format_list([run.ids[row] for row in unanswered_rows])
        yield f"{key}: {count} ({ids}), {consequence}"

    true_labels = [label for label in set(truth) if isinstance(label, str)]
    rows_by_problem: dict[str | None, list[int]] = defaultdict(list)
    for value, value_rows in rows_by_value.items():
        if value is not None and is_number:
            rows_by_problem[_describe_number(value, official_edition)] += value_rows
        elif not use_aliases:
            rows_by_problem[_describe_spelling(key, str(value), true_labels)] += value_rows
    for problem, problem_rows in rows_by_problem.items():
        if problem:
            count, row = format_count(len(problem_rows), "prediction"), problem_rows[0]
            yield f"{key}, in {count} such as {run.ids[row]} {values[row]!r}: {problem}"


def _describe_missing_value(
    run: Run, key: str, is_number: bool, official_edition: Edition | None
) -> str:
    description = _WORST_ERROR if is_number else "counted as wrong"
    if official_edition and is_number:
        description += " (the official scorer would take it for 0)"
    elif official_edition and official_edition.scorer == "script":
        description += " (the official scorer would crash)"
    similar_keys = [k for k in run.columns if k != key and k.lower() in (key, key.split("_")[0])]
    if run.is_pan and similar_keys:
        description += f"; {similar_keys[0]} does not count, as the name must be exactly {key}"
    return description


def _describe_spelling(key: str, value: str, true_labels: Collection[str]) -> str | None:
    """Say why PAN's scorers reject a `value` that resembles one of the lower-case `true_labels`."""
    text = value.lower()
    if text in true_labels:
        return None
    if text.strip() in true_labels:
        return "padded with white space, so wrong, as in PAN"
    trait = key.split("_")[0]  # `age_group` and `gender_txt` are attributes
    if spelling := match_labels(trait, [text], true_labels).get(text):
        return f"wrong, as in PAN, which accepts only the spelling {spelling!r}"
    return None


def _describe_number(value: Label, official_edition: Edition | None) -> str | None:
    try:
        predicted = float(value)
    except ValueError:
        return "not a number, so read as 0, as by the official scorer" if official_edition else None
    if not abs(predicted) < MAX_PREDICTED_MAGNITUDE:
        remark = " (the official scorer would give an RMSE of NaN)" if official_edition else ""
        return f"not a finite number, so {_WORST_ERROR}{remark}"
    low, high = PERSONALITY_RANGE
    return f"outside {low} to {high}" if official_edition and not low <= predicted <= high else None


def describe_layout_problems(
    run: Run, matched_rows: Iterable[int], edition: Edition
) -> Iterator[str]:
    """Describe where the official scorer of `edition` would misread the directories of `run`."""
    scorer = f"the official scorer of {edition.year}"
    if edition.flat and any(directory != Path(run.name) for directory in run.directories):
        yield f"{scorer} would crash on this layout: it takes one directory with no subdirectory"
    if not edition.flat and not all(run.directories.values()):
        yield f"{scorer} would ignore predictions that are not in a directory such as en/"
    lang_attributes = (run.lang_attributes[row] for row in matched_rows)
    if edition.flat and edition.scorer == "jar" and not all(lang_attributes):
        yield f"with no lang attribute, {scorer} leaves out age, and so does the prototext"


def describe_truth_problems(files: Mapping[str | None, Path], edition: Edition) -> Iterator[str]:
    """Describe where the official scorer of `edition` would misread each language's truth file."""
    scorer = f"the official scorer of {edition.year}"
    missing_langs = sorted(set(edition.languages).difference(files))
    if missing_langs and None not in files and not edition.flat:
        langs = format_list(missing_langs)
        yield f"No truth for {langs}: {scorer} would crash without a file for each"
    for file in files.values():
        text = read_truth_text(file).replace("\r\n", "\n")
        lines = text.splitlines()
        if any(line.strip() and line.count(":::") < len(edition.columns) for line in lines):
            line_format = ":::".join(["id", *edition.columns])
            yield f"{file}: {scorer} would give no result: it needs {line_format}"
        if edition.scorer == "script" and not all(map(str.strip, lines)):
            yield f"{file}: {scorer} would crash on its blank line"
        if edition.truth_spelling.get("male") == "M" and re.search(":::(FE)?MALE:::", text):
            yield f"{file}: {scorer} would score 0 for gender spelt MALE or FEMALE"
