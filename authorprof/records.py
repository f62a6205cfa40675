"""The records that pass between readers, methods, scorers and reports.

`Author` and `Profile` describe one author, for Python callers. Inside the prediction pipeline,
authors travel as columns: `AuthorBatch` → `CleanBatch` → `BatchPredictions`.
"""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray, compute_offsets, select_rows
from authorprof._utils.formatting import (
    DisplayTable,
    format_count,
    format_decimal,
    format_list,
    render_html,
)
from authorprof.errors import AuthorprofError

log = logging.getLogger(__name__)

MAX_MEGABYTES = 10
"""The limit on one author's text, as UTF-8. It keeps every method under 2 GB of memory."""
MAX_AUTHOR_BYTES = MAX_MEGABYTES * 10**6

BATCH_CHARACTERS = 1_000_000
"""The target size of a batch."""
_CHARACTERS_PER_AUTHOR = 100  # a fixed cost, which bounds the size of a batch of empty authors
_MAX_LOGGED_ERRORS = 20

Label = str | float
"""The value of a trait: a class name or a number."""


@dataclass(frozen=True, slots=True)
class Author:
    """One author's raw posts, markup included, and any known labels.

    Args:
        id: The identifier by which predictions and messages refer to the author.
        posts: One string per post.
        lang: A language code, such as "en". A model for another language makes no prediction.
        genre: The `type` attribute of a PAN author file, such as "blog". No model uses it.
        labels: The true value of each known trait, for training and evaluation.
        requires_prediction: Whether the author gets a prediction even if their text seems to be
            in another language. It is set where PAN states the language, as PAN scores everyone.
        extra: Further columns of a table, such as a forum. Missing values are omitted.
    """

    id: str
    posts: Sequence[str] = field(repr=False)
    lang: str | None = None
    genre: str | None = None
    labels: Mapping[str, Label] = field(default_factory=dict)
    requires_prediction: bool = field(default=False, compare=False, repr=False)
    extra: Mapping[str, str] = field(default_factory=dict, kw_only=True)


AuthorInput = Author | Iterable[str]
"""An author as a Python caller may give one: an `Author`, or only the posts."""


@dataclass(frozen=True, slots=True)
class ReadError:
    """A part of the input that was skipped. `author_id` is None if no author is known."""

    message: str
    author_id: str | None = None
    lang: str | None = None


@dataclass(frozen=True, slots=True)
class Corpus:
    """The authors of one PAN corpus or table, in memory. A table has no edition."""

    name: str
    authors: Sequence[Author] = field(repr=False)
    edition: int | None = None
    errors: Sequence[ReadError] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Profile:
    """The prediction for one author. The three mappings are empty if there is none.

    Args:
        labels: A class name or a number for each trait.
        probabilities: By trait and class, if the method is calibrated.
        scores: By trait and class, for the other methods. A higher score is more likely.
        posts: The number of posts that were used; 0 if the author has no words.
        other_language: The language that the author states or writes, if it is not the model's.
    """

    labels: Mapping[str, Label]
    probabilities: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    posts: int = 0
    other_language: str | None = None

    def __str__(self) -> str:
        return str(self._describe())

    def _repr_html_(self) -> str:
        return render_html(self._describe())

    def _describe(self) -> DisplayTable | str:
        """Return a table with a row per trait, or the reason why there is no prediction."""
        if not self.labels:
            language = self.other_language
            return f"No prediction: the text {f'is in {language}' if language else 'has no words'}"
        values_by_trait = self.probabilities or self.scores
        rows = []
        for trait, label in self.labels.items():
            values = values_by_trait.get(trait, {})
            ranking = sorted(values, key=values.__getitem__, reverse=True)
            cells = [f"{name} {format_decimal(values[name], 2)}" for name in ranking]
            text = label if isinstance(label, str) else format_decimal(label)
            rows.append([trait, text, format_list(cells, limit=3)])
        header = ["trait", "prediction", "probabilities" if self.probabilities else "scores"]
        return DisplayTable(header, rows, len(header))


@dataclass(frozen=True, slots=True)
class AuthorBatch:
    """The raw posts of many authors, as columns.

    Args:
        ids: One id per author.
        langs: One language code per author, or None where it could not be identified.
        posts: The posts of all authors. Author i has `posts[offsets[i] : offsets[i + 1]]`.
        offsets: Shape (n_authors + 1,), starting at 0.
        extra: Further columns by name, each with one value per author.
        errors: The input that the reader skipped while it built this batch.
        requires_prediction: `Author.requires_prediction` per author; empty means False for all.
    """

    ids: list[str]
    langs: list[str | None]
    posts: list[str]
    offsets: IntArray
    extra: Mapping[str, list[str | None]] = field(default_factory=dict)
    errors: Sequence[ReadError] = ()
    requires_prediction: Sequence[bool] = ()

    @classmethod
    def from_authors(cls, authors: Sequence[Author]) -> Self:
        """Convert validated `authors` to columns, without their labels and extra columns."""
        return cls(
            [author.id for author in authors],
            [author.lang for author in authors],
            list(chain.from_iterable(author.posts for author in authors)),
            compute_offsets([len(author.posts) for author in authors]),
            requires_prediction=[author.requires_prediction for author in authors],
        )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: IntArray) -> Self:
        """Return the authors at `indices`, which must be strictly increasing."""
        if len(indices) == len(self):
            return self
        post_indices, offsets = select_rows(self.offsets, indices)
        rows = indices.tolist()
        return type(self)(
            _take(self.ids, rows),
            _take(self.langs, rows),
            _take(self.posts, post_indices.tolist()),
            offsets,
            {name: _take(column, rows) for name, column in self.extra.items()},
            requires_prediction=self.requires_prediction and _take(self.requires_prediction, rows),
        )

    def iter_authors(self) -> Iterator[Author]:
        """Yield the batch's authors one by one."""
        for row, (start, end) in enumerate(pairwise(self.offsets.tolist())):
            cells = ((name, column[row]) for name, column in self.extra.items())
            extra = {name: cell for name, cell in cells if cell is not None}
            yield Author(self.ids[row], self.posts[start:end], self.langs[row], extra=extra)


@dataclass(frozen=True, slots=True)
class CleanBatch:
    """A batch of authors after one model's text normalization and language check.

    Args:
        authors: The raw batch, which has the same rows.
        texts: One clean text per author; the empty string for an author with no words.
        post_counts: Shape (n_authors,): the posts that were used, 0 for an author with no words.
        other_languages: Per author, the language stated or written, if it is not the model's.
        removed: What normalization left out of the posts, counted by type.
    """

    authors: AuthorBatch
    texts: list[str]
    post_counts: IntArray
    other_languages: list[str | None]
    removed: Counter[str] = field(default_factory=Counter)

    def take(self, indices: IntArray) -> Self:
        """Return the authors at `indices`, which must be strictly increasing."""
        if len(indices) == len(self.texts):
            return self
        rows = indices.tolist()
        return type(self)(
            self.authors.take(indices),
            _take(self.texts, rows),
            self.post_counts[indices],
            _take(self.other_languages, rows),
        )


@dataclass(frozen=True, slots=True)
class BatchPredictions:
    """One model's predictions for many authors, as columns.

    Args:
        ids: One id per author.
        lang: The authors' language, or None if it could not be identified.
        post_counts: Shape (n_authors,), as in `Profile.posts`.
        has_prediction: Shape (n_authors,). Where it is False, `values` and `label_indices` hold
            the training prior, which only PAN output uses.
        classes: The class names of each trait; empty for a numeric trait.
        values: By trait, probabilities or scores of shape (n_authors, n_classes), or numbers of
            shape (n_authors, 1).
        label_indices: By trait, the predicted column of `values`, of shape (n_authors,).
        calibrated: Whether the values of categorical traits are probabilities.
        extra: As in `AuthorBatch`.
    """

    ids: Sequence[str]
    lang: str | None
    post_counts: IntArray
    has_prediction: BoolArray
    classes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    values: Mapping[str, FloatArray] = field(default_factory=dict)
    label_indices: Mapping[str, IntArray] = field(default_factory=dict)
    calibrated: bool = False
    extra: Mapping[str, list[str | None]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.post_counts)

    def get_labels(self, trait: str) -> NDArray[Any]:
        """Return shape (n_authors,): class names as objects, or the floats of a numeric trait."""
        if not self.classes[trait]:
            return self.values[trait][:, 0]
        names = np.array(self.classes[trait], object)
        labels: NDArray[np.object_] = names[self.label_indices[trait]]
        return labels

    def to_profiles(self) -> list[Profile]:
        """Convert each row to a `Profile`."""
        labels = {trait: self.get_labels(trait).tolist() for trait in self.classes}
        values = {
            trait: _to_dicts(names, self.values[trait].tolist())
            for trait, names in self.classes.items()
            if names
        }
        rows = zip(_iter_rows(labels), _iter_rows(values), self.post_counts.tolist(), strict=False)
        if self.calibrated:
            profiles = [Profile(labels, values, {}, posts) for labels, values, posts in rows]
        else:
            profiles = [Profile(labels, {}, values, posts) for labels, values, posts in rows]
        for row in np.flatnonzero(~self.has_prediction):
            profiles[row] = Profile({})
        return profiles


def compute_batch_offsets(character_counts: Sequence[int] | IntArray, scale: int = 1) -> IntArray:
    """Return the offsets that split authors of these sizes into batches of `BATCH_CHARACTERS`.

    `scale` multiplies that size. A batch exceeds it by at most its last author.
    """
    starts = compute_offsets(np.asarray(character_counts, np.int64) + _CHARACTERS_PER_AUTHOR)[:-1]
    is_first_in_batch = np.diff(starts // (scale * BATCH_CHARACTERS), prepend=-1) > 0
    return np.append(np.flatnonzero(is_first_in_batch), len(starts))


def iter_authors(authors: Iterable[AuthorInput]) -> Iterator[Author]:
    """Validate `authors` lazily. A plain list of posts is named by its index, as `authors[3]`."""
    _reject_mapping_or_frame(authors, "the authors are a list, with a list of posts for each")
    return (to_author(author, f"authors[{index}]") for index, author in enumerate(authors))


def to_author(author: AuthorInput, default_id: str) -> Author:
    """Validate `author`, and keep only what prediction uses. Plain posts get `default_id`."""
    if not isinstance(author, Author):
        return Author(default_id, _validate_posts(author, default_id))
    posts, is_required = validate_posts(author), author.requires_prediction
    return Author(str(author.id), posts, author.lang, requires_prediction=is_required)


def validate_posts(author: Author) -> Sequence[str]:
    """Return `author.posts` as a list, after checking their types and their total size."""
    return _validate_posts(author.posts, author.id)


def check_author_size(posts: Sequence[str], subject: str = "the author") -> None:
    """Raise an error that names `subject` if `posts` exceed `MAX_AUTHOR_BYTES`."""
    size = sum(map(len, posts))
    if size <= MAX_AUTHOR_BYTES < 4 * size:  # a character takes from one to four bytes
        size = sum(len(post.encode(errors="surrogatepass")) for post in posts)
    if size > MAX_AUTHOR_BYTES:
        raise make_size_error(subject)


def make_size_error(subject: str) -> AuthorprofError:
    """Return the error for an author, described by `subject`, who exceeds `MAX_AUTHOR_BYTES`."""
    return AuthorprofError(
        f"{subject} has more than the {MAX_MEGABYTES} MB ({MAX_AUTHOR_BYTES:,} bytes of UTF-8) "
        "allowed per author: keep a sample of their posts"
    )


def log_read_errors(errors: Collection[ReadError]) -> None:
    """Log the messages of the first `errors`, and the number of the others."""
    if errors:
        messages = [error.message for error in errors]
        log.error("%s", format_list(messages, "\n", limit=_MAX_LOGGED_ERRORS))


def check_read_errors(errors: Collection[ReadError]) -> None:
    """Raise the error with which a command ends, after its output, if it skipped any input."""
    if errors:
        raise AuthorprofError(
            f"part of the input could not be read and was skipped "
            f"({format_count(len(errors), 'error')})"
        )


def log_removed_content(counts: Counter[str], source_name: str | None = None) -> None:
    """Log what was left out of the input. The keys of `counts` are singular nouns."""
    if counts := +counts:
        prefix = f"{source_name}: left out" if source_name else "Left out"
        items = (format_count(count, noun) for noun, count in counts.most_common())
        log.warning("%s %s", prefix, ", ".join(items))


def _validate_posts(posts: Iterable[str], author_id: str) -> list[str]:
    if type(posts) is not list:
        if isinstance(posts, str | bytes):
            raise TypeError("an author is a list of posts, not a string: write [post] for one post")
        _reject_mapping_or_frame(posts, "an author is a list of posts")
        posts = list(posts)
    for post_type in set(map(type, posts)):
        if not issubclass(post_type, str):
            raise TypeError(f"a post must be a string, not {post_type.__name__}")
    check_author_size(posts, author_id)
    return posts


def _reject_mapping_or_frame(value: object, expectation: str) -> None:
    """Raise a `TypeError` for a value whose iteration would yield keys or column names."""
    value_type = type(value)
    if isinstance(value, Mapping):
        advice = "pass its values, or one of them"
    elif hasattr(value_type, "columns") or hasattr(value_type, "column_names"):
        advice = "pass a column, or use authorprof.predict_table"
    else:
        return
    raise TypeError(f"{expectation}, not a {value_type.__name__}: {advice}")


def _take[T](column: Sequence[T], rows: Iterable[int]) -> list[T]:
    return [column[row] for row in rows]


def _to_dicts[T](keys: Collection[str], rows: Iterable[Iterable[T]]) -> Iterator[dict[str, T]]:
    return map(dict, map(zip, repeat(keys), rows, strict=False))


def _iter_rows[T](columns: Mapping[str, Iterable[T]]) -> Iterator[dict[str, T]]:
    """Yield a dictionary per row. Without columns, yield empty dictionaries indefinitely."""
    return _to_dicts(list(columns), zip(*columns.values(), strict=True) if columns else repeat(()))
