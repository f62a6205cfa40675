"""`find_keywords`: the terms that are associated with a known label, and their display."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from authorprof._utils.arrays import FloatArray
from authorprof._utils.formatting import (
    DisplayTable,
    escape_control_characters,
    format_count,
    format_decimal,
    format_interval,
    format_list,
    format_p_value,
    render_html,
)
from authorprof.analysis.options import check_positive_integer
from authorprof.analysis.term_statistics import (
    TermCounts,
    build_spline_basis,
    count_terms,
    find_associations,
)
from authorprof.errors import AuthorprofError, require_extra
from authorprof.io.inputs import read_corpus
from authorprof.io.tables import (
    Input,
    Inputs,
    TableOptions,
    open_table,
    parse_labels,
    split_label_type,
)
from authorprof.io.tables.formats import list_paths
from authorprof.labels import format_label, is_id_or_free_text, match_trait, to_names
from authorprof.methods.fitting.duplicates import find_person_ids
from authorprof.records import Author, Corpus, Label, ReadError, log_removed_content
from authorprof.text.normalization import normalize_authors

with require_extra("analysis"):
    from scipy import stats

log = logging.getLogger(__name__)

_COLUMNS = ("term", "label", "effect", "low", "high", "p_value", "authors", "frequency")
"""The keys of a keyword in JSON, and the columns of the output table."""

_DISPLAYED_TERMS_PER_LABEL = 20
_MIN_AUTHORS_PER_CLASS = 5
_MAX_CONTROL_LEVELS = 500
_CLASS_COLUMN_PATTERN = re.compile("(.+?)_(?:prob|score)_")


@dataclass(frozen=True)
class Keyword:
    """A term that is significantly associated with a label."""

    term: str
    label: str
    """The class whose authors use the term more. For a numeric label, `high` or `low`."""
    effect: float
    """The partial correlation of the term with the class, or with the rank of a numeric label."""
    low: float
    high: float
    p_value: float
    """Adjusted by the Benjamini-Hochberg procedure."""
    authors: int
    """The number of authors, of any class, who use the term."""
    frequency: float
    """The mean over all authors of the term's occurrences per 1000 tokens."""


@dataclass(frozen=True)
class KeywordAnalysis:
    """What was tested. `left_out_counts` counts authors by the reason for leaving them out."""

    trait: str
    controls: Sequence[str]
    author_count: int
    term_count: int
    significant_counts: Mapping[str, int]
    """The number of significant terms of each label, whatever `top` is."""
    left_out_counts: Mapping[str, int]
    top: int | None
    errors: Sequence[ReadError]

    def format_covariates(self) -> str:
        return " and ".join(filter(None, [", ".join(self.controls), "text length"]))


class Keywords(list[Keyword]):
    """The significant terms, by label and then by descending size of effect. It may be empty.

    pandas and Polars make a frame of it. It prints as tables, and displays as HTML in a notebook.
    """

    def __init__(self, keywords: Iterable[Keyword], analysis: KeywordAnalysis) -> None:
        super().__init__(keywords)
        self.analysis = analysis

    def group_by_label(self) -> dict[str, list[Keyword]]:
        """Return the keywords of each label that was tested."""
        groups: dict[str, list[Keyword]] = {label: [] for label in self.analysis.significant_counts}
        for keyword in self:
            groups[keyword.label].append(keyword)
        return groups

    def build_tables(self, limit: int = _DISPLAYED_TERMS_PER_LABEL) -> dict[str, DisplayTable]:
        """Return a table of each label's first `top` or else `limit` terms, by its title."""
        tables = {}
        for label, keywords in self.group_by_label().items():
            rows = list(map(_format_row, keywords[: self.analysis.top or limit]))
            count = self.analysis.significant_counts[label]
            title = f"{self.analysis.trait} = {label}: "
            title += format_count(count, "significant term") if count else "no significant term"
            title += f" ({len(rows)} shown)" if len(rows) < count else ""
            tables[title] = DisplayTable(["term", "effect", "95% interval", "p", "authors"], rows)
        return tables

    def format_notes(self) -> list[str]:
        """Return what was tested and what was left out, as sentences."""
        analysis = self.analysis
        return [
            f"Tested {format_count(analysis.term_count, 'term')} on {analysis.author_count} "
            f"authors, adjusting for {analysis.format_covariates()}. The "
            "effect is a partial correlation, and p is corrected by Benjamini-Hochberg.",
            *(
                f"Left out {format_count(count, 'author')} {reason}."
                for reason, count in analysis.left_out_counts.items()
            ),
        ]

    def to_columns(self) -> dict[str, list[Any]]:
        """Return the table that `authorprof keywords -o` writes."""
        return {column: [getattr(keyword, column) for keyword in self] for column in _COLUMNS}

    def to_dict(self) -> dict[str, Any]:
        """Return what `authorprof keywords --json` prints after its provenance."""
        return {
            "trait": self.analysis.trait,
            "authors": self.analysis.author_count,
            "tested_terms": self.analysis.term_count,
            "keywords": [{key: getattr(keyword, key) for key in _COLUMNS} for keyword in self],
            "notes": self.format_notes(),
        }

    def __str__(self) -> str:
        sections = (
            f"{escape_control_characters(title)}\n{table}".rstrip()
            for title, table in self.build_tables().items()
        )
        return "\n\n".join([*sections, *map(escape_control_characters, self.format_notes())])

    def _repr_html_(self) -> str:
        blocks = (block for section in self.build_tables().items() for block in section)
        return render_html(*blocks, *self.format_notes())


def _format_row(keyword: Keyword) -> list[str]:
    return [
        keyword.term,
        format_decimal(keyword.effect),
        format_interval((keyword.low, keyword.high)),
        format_p_value(keyword.p_value),
        str(keyword.authors),
    ]


class _Target(NamedTuple):
    """What the terms of one class or direction are positively correlated with."""

    label: str
    values: FloatArray
    """Shape (n_authors,)."""
    is_negated: bool = False


def find_keywords(
    source: Inputs,
    label: str,
    *,
    labelled: Input | None = None,
    control: str | Sequence[str] | None = None,
    top: int | None = None,
    lang: str | None = None,
    **table_options: Any,
) -> Keywords:
    """Find the words, phrases and emoji that are associated with a known label.

    Args:
        source: A PAN directory or .zip, one or more tables of posts, or a pandas or Polars frame.
        label: A column, or a trait of PAN's truth files, that holds classes or numbers.
            `NAME:number` or `NAME:category` sets its type.
        labelled: A second table or frame that holds the label, and perhaps the controls.
        control: One or more further columns to adjust for, named like `label`. Text length is
            always adjusted for.
        top: The maximum number of terms to return for each class. By default, all.
        lang: Selects the authors of this language, and is assumed for those who state none.
        table_options: The options of `authorprof predict` for tables, such as `text_column`.

    Returns:
        A `Keyword` for each term that is significant at a false discovery rate of 5%.
    """
    if not isinstance(label, str):
        raise AuthorprofError(f"label={label!r} must be the name of one column")
    if top is not None:
        check_positive_integer("top", top)
    trait, trait_type = split_label_type(label)
    control_types = dict(map(split_label_type, to_names(control)))
    options = TableOptions(**table_options, labels=[label], extra=list(control_types))
    if labelled is None:
        _check_labels_are_known(source, options, trait)
    corpus = read_corpus(
        source, lang=lang, options=options, labelled=labelled, identify_languages=False
    )
    columns = {
        name: _get_column(corpus, name, label_type) for name, label_type in control_types.items()
    }
    if trait in columns:
        raise AuthorprofError(f"{trait!r} cannot be both the label and a control")
    columns[trait] = _get_column(corpus, trait, trait_type)
    rows, texts, left_out_counts = select_authors(corpus.authors, columns)
    langs = {corpus.authors[row].lang for row in rows} - {None}
    if len(langs) > 1 and "lang" not in columns:
        message = "The authors write in %d languages: select one with --lang, or use --control lang"
        log.warning(message, len(langs))
    values = {name: [column[row] for row in rows] for name, column in columns.items()}
    name, errors = corpus.name, corpus.errors
    del corpus  # frees the raw posts

    targets = _encode_label(f"{name}: the label {trait!r}", values.pop(trait))
    covariates = [_encode_control(f"{name}: the control {key!r}", values[key]) for key in values]
    term_counts = count_terms(texts)
    keywords = _find_significant_terms(term_counts, targets, covariates)
    analysis = KeywordAnalysis(
        trait,
        list(control_types),
        author_count=len(texts),
        term_count=len(term_counts.terms),
        significant_counts={key: len(ranking) for key, ranking in keywords.items()},
        left_out_counts=left_out_counts,
        top=top,
        errors=errors,
    )
    return Keywords(
        (keyword for ranking in keywords.values() for keyword in ranking[:top]), analysis
    )


def _check_labels_are_known(source: Inputs, options: TableOptions, trait: str) -> None:
    """Refuse a table of posts that was joined with a table of predictions for `trait`."""
    if not all(path.is_file() or path.is_dir() for path in list_paths(source) or ()):
        return  # a pipe can be read only once
    table = open_table(source, options)
    matches = map(_CLASS_COLUMN_PATTERN.match, table.read_column_names() if table else ())
    if table and match_trait(trait, (match[1] for match in matches if match)):
        raise AuthorprofError(
            f"{table.name}: the column {trait!r} holds predictions, whose keywords would only "
            "repeat the model's weights: use known labels"
        )


def _get_column(corpus: Corpus, name: str, label_type: str | None) -> list[Label | None]:
    """Return each author's value of a label, of an extra column, or of `lang`."""
    authors = corpus.authors
    traits = dict.fromkeys(trait for author in authors for trait in author.labels)
    cells = [author.lang if name == "lang" else author.extra.get(name) for author in authors]
    if not any(cells) and (trait := match_trait(name, traits)):
        labels = [author.labels.get(trait) for author in authors]
        if label_type is None:
            return labels
        cells = [None if label is None else format_label(label) for label in labels]
    if not any(cells):
        raise AuthorprofError(
            f"{corpus.name} has no values of {name!r}; its labels are {format_list(traits)}"
        )
    values = parse_labels(corpus.name, name, label_type, Counter(filter(None, cells)))
    return [values.get(cell or "") for cell in cells]


def select_authors(
    authors: Sequence[Author], columns: dict[str, list[Label | None]]
) -> tuple[list[int], list[str], dict[str, int]]:
    """Return the indices and clean texts of one usable author per person, and count the others."""
    normalized = normalize_authors(author.posts for author in authors)
    log_removed_content(normalized.removed_counts)
    texts, is_usable = normalized.texts, normalized.has_words.copy()
    left_out_counts = {"with no words": int((~is_usable).sum())}
    for name, column in columns.items():
        is_missing = is_usable & np.array([value is None for value in column])
        left_out_counts[f"with no value of {name}"] = int(is_missing.sum())
        is_usable &= ~is_missing

    usable_rows = sorted(np.flatnonzero(is_usable).tolist(), key=lambda row: len(texts[row]))
    person_ids = find_person_ids(texts[row] for row in usable_rows).tolist()
    rows = sorted(dict(zip(person_ids, usable_rows, strict=True)).values())  # each one's longest
    left_out_counts["with much of the text of another author"] = len(usable_rows) - len(rows)
    left_out_counts = {reason: count for reason, count in left_out_counts.items() if count}
    return rows, [texts[row] for row in rows], left_out_counts


def _encode_label(subject: str, values: Sequence[Any]) -> list[_Target]:
    """Return a target for each class, or for each direction of a numeric label.

    A class is compared with all other authors. A number is replaced by its rank, so that outliers
    have no special influence.
    """
    if is_id_or_free_text(values):
        raise AuthorprofError(f"{subject} is an id or free text")
    counts = Counter(values)
    if len(values) - max(counts.values(), default=0) < _MIN_AUTHORS_PER_CLASS:
        raise AuthorprofError(
            f"{subject} must vary: fewer than {_MIN_AUTHORS_PER_CLASS} of the {len(values)} usable "
            "authors differ from its most frequent value"
        )
    if not isinstance(values[0], str):
        ranks = stats.zscore(stats.rankdata(values))
        return [_Target("high", ranks), _Target("low", -ranks, is_negated=True)]
    classes = sorted(name for name, count in counts.items() if count >= _MIN_AUTHORS_PER_CLASS)
    if not classes:
        raise AuthorprofError(f"{subject} has no class with {_MIN_AUTHORS_PER_CLASS} authors")
    if small_classes := sorted(counts.keys() - classes):
        message = "Did not test the classes with fewer than %d authors: %s"
        log.warning(message, _MIN_AUTHORS_PER_CLASS, format_list(small_classes))
    labels = np.array(values, object)
    return [_Target(name, (labels == name).astype(float)) for name in classes]


def _encode_control(subject: str, values: Sequence[Any]) -> FloatArray:
    """Return (n_authors, n_columns): a spline basis for numbers, or indicators for categories."""
    levels, indices = np.unique(np.array(values, object), return_inverse=True)
    if not isinstance(values[0], str):
        spline_basis = build_spline_basis(np.array(values))
        if len(levels) > spline_basis.shape[1]:
            return spline_basis
    if is_id_or_free_text(values) or len(levels) > _MAX_CONTROL_LEVELS:
        raise AuthorprofError(
            f"{subject} has {len(levels)} categories: the limit is {_MAX_CONTROL_LEVELS}, and one "
            "for every two authors"
        )
    return np.eye(len(levels))[indices]


def _find_significant_terms(
    term_counts: TermCounts,
    targets: Sequence[_Target],
    covariates: Sequence[FloatArray],
) -> dict[str, list[Keyword]]:
    """Return the significant terms of each target, by descending size of effect."""
    terms, counts, token_counts = term_counts
    keywords: dict[str, list[Keyword]] = {target.label: [] for target in targets}
    if not terms:
        return keywords
    associations = find_associations(
        counts.astype(float).log1p(),  # limits the influence of an author who repeats a term
        np.column_stack([target.values for target in targets]),
        [build_spline_basis(token_counts), *covariates],
    )
    author_counts = np.diff(counts.indptr)
    frequencies = (1000 / token_counts) @ counts / len(token_counts)
    order = np.argsort(-associations.correlations, kind="stable")
    rows = zip(*(np.take(column, order).tolist() for column in associations), strict=True)
    for term_index, target_index, correlation, low, high, p_value in rows:
        target = targets[target_index]
        if target.is_negated:
            correlation, low, high = -correlation, -high, -low
        usage = author_counts.item(term_index), frequencies.item(term_index)
        keywords[target.label].append(
            Keyword(terms[term_index], target.label, correlation, low, high, p_value, *usage)
        )
    return keywords
