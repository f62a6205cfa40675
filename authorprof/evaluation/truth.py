"""Reads the truth that runs are scored against: PAN truth files, a table, or authors."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from authorprof._utils.formatting import format_list
from authorprof.editions import EDITIONS, PERSONALITY, Edition
from authorprof.errors import AuthorprofError
from authorprof.evaluation.diagnostics import describe_truth_problems
from authorprof.evaluation.runs import Run
from authorprof.evaluation.scoring import (
    LanguageTruth,
    PredictionColumn,
    get_known_labels,
    to_columns,
)
from authorprof.io.pan import archives
from authorprof.io.pan.edition_detection import infer_from_run, infer_from_truth, resolve_edition
from authorprof.io.pan.truth import find_truth, read_truth
from authorprof.io.tables import (
    CATEGORY,
    NUMBER,
    Input,
    Table,
    TableOptions,
    open_table,
    read_label_table,
    split_label_type,
)
from authorprof.labels import is_id_or_free_text, match_traits, normalize_trait_name
from authorprof.records import Author, ReadError
from authorprof.text.languages import get_equivalent_codes

log = logging.getLogger(__name__)

_PAN_TRAITS = {trait for edition in EDITIONS.values() for trait in edition.columns}
_MIN_COPIED_AUTHOR_COUNT = 20  # with fewer, a real system may well make no error


class Truth(NamedTuple):
    """The true labels of each language, and the edition by whose rules they are scored."""

    datasets: Sequence[LanguageTruth]
    edition: Edition | None
    is_pan: bool = False
    """Whether the labels are from PAN truth files."""
    errors: Sequence[ReadError] = ()


def load_truth(
    sources: Sequence[Input],
    runs: Sequence[Run],
    edition: Edition | None,
    lang: str | None,
    options: TableOptions,
) -> Truth:
    """Read a table, which may be in several files, or the PAN truth files at one path.

    If `edition` is None, it is detected, unless both the truth and the `runs` are tables. `lang`
    selects one language, and is assumed for authors without one.
    """
    paths = cast("Sequence[Path]", sources)  # only a single source can be a data frame
    pan_runs = [run for run in runs if run.is_pan]
    run_editions = infer_from_run({key for run in pan_runs for key in run.columns})
    if table := open_table(paths if len(paths) > 1 else sources[0], options):
        if pan_runs and edition is None:
            if not run_editions.editions:
                raise AuthorprofError(
                    f"{pan_runs[0].name}: cannot detect its edition: give it with --edition"
                )
            edition = run_editions.edition
        return _read_table_truth(table, runs, edition, lang)

    path = Path(paths[0])
    if not archives.exists(path):
        raise AuthorprofError(f"{path}: no such truth file or directory")
    if len(sources) > 1:
        raise AuthorprofError(
            f"{path}: PAN truth must be at one path, but {len(sources)} are given"
        )
    files = find_truth(path)
    if edition is None:
        edition = resolve_edition(None, [infer_from_truth(files.values()), run_editions]).edition
    default_lang = lang or get_only_language(code for run in runs for code in run.inferred_langs)
    datasets = []
    for file_lang, file in files.items():
        labels_by_id = read_truth(file, edition, file_lang or default_lang)
        columns = to_columns([*labels_by_id.values()])
        datasets.append(LanguageTruth(file_lang, str(file), [*labels_by_id], columns))
    if pan_runs and edition.scorer:
        for message in describe_truth_problems(files, edition):
            log.warning("%s", message)
    return Truth(_select_datasets(datasets, lang, str(path)), edition, is_pan=True)


def build_datasets(
    authors: Sequence[Author], runs: Sequence[Run], lang: str | None, source: str = "<authors>"
) -> list[LanguageTruth]:
    """Group the labelled `authors` by language. An author who is listed twice counts once."""
    authors_by_lang: dict[str | None, dict[str, Author]] = defaultdict(dict)
    for author, author_lang in zip(authors, _resolve_languages(authors, runs, lang), strict=True):
        if labels := get_known_labels(author):
            first = authors_by_lang[author_lang].setdefault(author.id, author)
            if first is not author and get_known_labels(first) != labels:
                raise AuthorprofError(
                    f"{source}: author {author.id!r} is listed again with other labels"
                )
    datasets = (
        LanguageTruth.from_authors(code, source, [*authors_by_id.values()])
        for code, authors_by_id in authors_by_lang.items()
    )
    return _select_datasets(datasets, lang, source)


def get_only_language(langs: Iterable[str | None]) -> str | None:
    """Return the one language in `langs`, or None if there are none or several."""
    distinct_langs = set(langs) - {None}
    return distinct_langs.pop() if len(distinct_langs) == 1 else None


def _resolve_languages(
    authors: Sequence[Author], runs: Sequence[Run], lang: str | None
) -> list[str | None]:
    """If only some `authors` have a language, the others take that of their prediction.

    Those with no prediction take the most frequent language, so that they still count as wrong.
    """
    lang_counts = Counter(author.lang for author in authors if author.lang)
    if lang or lang_counts.total() in (0, len(authors)):
        return [author.lang or lang for author in authors]
    predicted_langs: dict[str, str | None] = {}
    for run in reversed(runs):
        predicted_langs.update(zip(run.ids, run.inferred_langs, strict=True))
    [(default_lang, _)] = lang_counts.most_common(1)
    return [author.lang or predicted_langs.get(author.id) or default_lang for author in authors]


def _select_datasets(
    datasets: Iterable[LanguageTruth], lang: str | None, source: str
) -> list[LanguageTruth]:
    nonempty = [replace(dataset, lang=dataset.lang or lang) for dataset in datasets if dataset.ids]
    if selected := [d for d in nonempty if not lang or d.lang in get_equivalent_codes(lang)]:
        return selected
    raise AuthorprofError(f"{source}: no author has a label" + (f" in {lang}" if lang else ""))


def _read_table_truth(
    table: Table, runs: Sequence[Run], edition: Edition | None, lang: str | None
) -> Truth:
    """Read the columns that `--label` names, or else the predicted ones that are traits."""
    label_types = dict(map(split_label_type, table.options.labels))
    names = [*label_types] or table.read_column_names()
    predictions = _find_predictions(names, runs, edition)
    unpredicted = [name for name in names if name not in predictions]
    if not predictions or (label_types and unpredicted):
        traits = {trait: None for run in runs for trait in run.get_trait_keys(edition)}
        raise AuthorprofError(
            f"{table.name}: no predictions for {format_list(unpredicted)}, only for "
            f"{format_list(traits)}: a label column needs the same name in the truth and the run"
        )
    # Ids and free text are excluded before reading, as they may differ between an author's rows.
    id_columns = [
        name
        for name, sources in predictions.items()
        if not label_types.get(name) and any(_is_id_column(name, column) for _, column in sources)
    ]
    if id_columns:
        message = (
            f"{table.name}: not scoring {format_list(id_columns)}: with under two authors a class, "
            f"a column is an id or free text; --label {id_columns[0]}:{CATEGORY} scores it"
        )
        if label_types or len(id_columns) == len(predictions):
            raise AuthorprofError(message)
        log.warning("%s", message)

    names = [name for name in names if name in predictions and name not in id_columns]
    types = [label_types.get(name) or _infer_label_type(name, predictions[name]) for name in names]
    specifications = [f"{n}:{t}" if t else n for n, t in zip(names, types, strict=True)]
    corpus = read_label_table(table, specifications)
    datasets = build_datasets(corpus.authors, runs, lang, table.name)
    if not label_types:
        datasets = _remove_copied_columns(datasets, predictions)
    return Truth(datasets, edition, errors=corpus.errors)


type _PredictionSources = Sequence[tuple[Run, PredictionColumn]]


def _find_predictions(
    names: Sequence[str], runs: Sequence[Run], edition: Edition | None
) -> dict[str, _PredictionSources]:
    """Return each run's column for those of the truth's column `names` that are predicted."""
    predictions = defaultdict(list)
    for run in runs:
        keys = run.get_trait_keys(edition)
        for name, trait in match_traits(names, keys).items():
            predictions[name].append((run, run.get_column(keys[trait])))
    return dict(predictions)


def _is_id_column(name: str, column: PredictionColumn) -> bool:
    """A trait of PAN, or one with class scores, is a trait even in a sample of a few authors."""
    if normalize_trait_name(name) in _PAN_TRAITS or column.class_scores:
        return False
    return is_id_or_free_text(label for label in column.labels if label is not None)


def _infer_label_type(name: str, sources: _PredictionSources) -> str | None:
    """Return the type of the predictions, as a true `0` or `1` may be a class or a number."""
    trait = normalize_trait_name(name)
    labels = {label for _, column in sources for label in column.labels}
    has_fractions = any(isinstance(label, float) and label % 1 for label in labels)
    # Predicted years may be scored against true age groups.
    if trait in PERSONALITY or (has_fractions and trait != "age"):
        return NUMBER
    return CATEGORY if not has_fractions and any(isinstance(x, str) for x in labels) else None


def _remove_copied_columns(
    datasets: Sequence[LanguageTruth], predictions: Mapping[str, _PredictionSources]
) -> list[LanguageTruth]:
    copied_names = [
        name
        for name, sources in predictions.items()
        if any(_is_copied(name, datasets, *source) for source in sources)
    ]
    if copied_names:
        log.warning(
            "%s: not scoring %s: the run has a copy of the truth's column; --label %s scores it",
            datasets[0].source,
            format_list(copied_names),
            copied_names[0],
        )
    return [
        replace(dataset, labels={t: c for t, c in dataset.labels.items() if t not in copied_names})
        for dataset in datasets
    ]


def _is_copied(
    name: str, datasets: Sequence[LanguageTruth], run: Run, column: PredictionColumn
) -> bool:
    """Return whether `column` is no prediction, but was joined into `run` from the truth.

    Such a column equals the truth for every author. It is also either a numeric id, or lacks the
    class scores that another column of the run has.
    """
    if column.class_scores:
        return False
    predicted = dict(zip(run.ids, column.labels, strict=True))
    labels = []
    for dataset in datasets:
        for author_id, label in zip(dataset.ids, dataset.labels.get(name, ()), strict=False):
            if label is not None and author_id in predicted:
                if label != predicted[author_id]:
                    return False
                labels.append(label)
    whole_numbers = {label for label in labels if isinstance(label, float) and label.is_integer()}
    has_other_scores = any(other.class_scores for other in run.columns.values())
    is_numeric_id = len(whole_numbers) == len(labels)
    return len(labels) >= _MIN_COPIED_AUTHOR_COUNT and (is_numeric_id or has_other_scores)
