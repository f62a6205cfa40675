"""`BatchRunner`: reads, cleans and predicts a source batch by batch, on any number of workers."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from authorprof._utils.arrays import BoolArray, IntArray
from authorprof._utils.files import is_standard_stream
from authorprof._utils.formatting import format_count, format_list
from authorprof._utils.parallel import get_default_jobs, map_on_workers
from authorprof._utils.progress import track_progress
from authorprof.batch.models import ModelSet, choose_models
from authorprof.errors import AuthorprofError
from authorprof.io.inputs import open_source
from authorprof.io.source import LazyBatch, Source
from authorprof.io.tables import Inputs, TableOptions
from authorprof.profiler import Profiler, clean_authors
from authorprof.records import (
    AuthorBatch,
    BatchPredictions,
    CleanBatch,
    ReadError,
    check_read_errors,
    log_read_errors,
    log_removed_content,
)
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS

if TYPE_CHECKING:
    from concurrent.futures import Executor

log = logging.getLogger(__name__)

_MIN_CHARACTERS_PER_WORKER = 4_000_000
"""For less text than this, starting a worker takes longer than the work that it would do."""

type Groups[T] = list[tuple[IntArray, T]]
"""The results for one batch: for each language, its authors' rows in the batch, and a value."""


@dataclass
class BatchSummary:
    """What happened to the authors of one batch, or of a whole run."""

    languages: Counter[str] = field(default_factory=Counter)
    """The number of authors, with or without words, who reached the model of each language."""
    predicted_count: int = 0
    """The number of authors who got a prediction."""
    training_author_count: int = 0
    """How many of them the model was trained on."""
    removed: Counter[str] = field(default_factory=Counter)
    """What normalization left out of their posts, by type."""
    without_words: list[str] = field(default_factory=list)
    """Ids of authors with no words. They are not failures: empty labels are their result."""
    without_language: list[str] = field(default_factory=list)
    """Likewise, the ids of authors whose text is too short to identify its language."""
    unreliable: list[str] = field(default_factory=list)
    """Authors of a PAN corpus who got a prediction although they seem to write another language."""

    failed: list[tuple[str, str | None]] = field(default_factory=list)
    """The id and language of each author who got no prediction. The next three fields say why."""
    read_errors: list[ReadError] = field(default_factory=list)
    in_other_language: list[str] = field(default_factory=list)
    without_model: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The number of authors, by language and by the reason why it has no model."""

    write_errors: list[str] = field(default_factory=list)
    """A message for each author whose prediction could not be written."""

    @property
    def supersedes_earlier_run(self) -> bool:
        """False if no author reached a model, as with a wrong --model. Old output then stays."""
        has_unreadable_author = any(error.author_id for error in self.read_errors)
        return bool(self.languages or self.in_other_language or has_unreadable_author)

    def add(self, other: BatchSummary) -> None:
        """Add the counts and lists of `other` to this summary."""
        for summary_field in fields(self):
            vars(self)[summary_field.name] += getattr(other, summary_field.name)

    def add_read_errors(self, errors: Collection[ReadError]) -> None:
        """Record `errors`, and count the authors whom they name as failed."""
        self.read_errors += errors
        self.failed += [(error.author_id, error.lang) for error in errors if error.author_id]

    def check(self) -> None:
        """Raise the error with which a command ends if it had a failure or made no prediction."""
        if failure_count := len(self.failed) + len(self.write_errors):
            raise AuthorprofError(f"{format_count(failure_count, 'author')} got no prediction")
        check_read_errors(self.read_errors)
        if not self.predicted_count:
            raise AuthorprofError("no author got a prediction")

    def list_failure_reasons(self) -> list[str]:
        """Return a message for each cause of failure other than `read_errors`."""
        messages = []
        if self.without_model:
            ranking = self.without_model.most_common()
            names = [f"{lang} ({count})" if ranking[1:] else lang for (lang, _), count in ranking]
            authors = format_count(self.without_model.total(), "author")
            (_, reason), _ = ranking[0]
            messages.append(f"No prediction for {authors} in {format_list(names)}: {reason}")
        other = "No prediction for {} writing another language"
        return messages + _format_authors(other, self.in_other_language)

    def log_outcome(self, without_words_action: str) -> None:
        """Log the summary. `without_words_action` starts the message on authors with no words."""
        log_removed_content(self.removed)
        log_read_errors(self.read_errors)
        if self.write_errors:
            log.error("%s", format_list(self.write_errors, "\n"))
        for message in self.list_failure_reasons():
            log.error("%s", message)
        unreliable = "Predicted for {} who may write another language"
        too_short = "No labels for {} with too little text to identify a language (use --lang)"
        for message in (
            *_format_authors(unreliable, self.unreliable),
            *_format_authors(without_words_action + " {} with no words", self.without_words),
            *_format_authors(too_short, self.without_language),
        ):
            log.warning("%s", message)
        if self.training_author_count:
            message = "The model was trained on %d of these authors: a score on them is not valid"
            log.warning(message, self.training_author_count)


def open_runner(
    inputs: Inputs,
    options: TableOptions,
    *,
    method: str | None = None,
    model: str | PathLike[str] | Profiler | None = None,
    edition: int | None = None,
    lang: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    requires_edition: bool = False,
) -> BatchRunner:
    """Open `inputs` and choose their models. The keywords are those of `predict_files`."""
    if executor:  # remote workers have their own working directory
        inputs, model = _to_absolute(inputs), _to_absolute(model)
    source = open_source(inputs, lang, options)
    models = choose_models(source, method, model, edition, requires_edition=requires_edition)
    return BatchRunner(source, models, jobs, executor)


class BatchRunner:
    """One pass over `source`. An `executor` replaces the `jobs` local worker processes.

    The authors who get no prediction are recorded in `summary`, whose `check` ends a command.
    """

    def __init__(
        self,
        source: Source,
        models: ModelSet,
        jobs: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.source, self.models = source, models
        self.summary = BatchSummary()
        self._jobs, self._executor = jobs, executor
        self._logged_languages: set[str] = set()

    def load_profilers(self, *, exact: bool = True) -> dict[str, Profiler]:
        """Return the model of each language that has one. `exact` is as in `list_languages`."""
        models = {lang: self.models.get(lang) for lang in self.source.list_languages(exact=exact)}
        return {lang: model for lang, model in models.items() if isinstance(model, Profiler)}

    def map[T](
        self,
        function: Callable[[Profiler, CleanBatch], T],
        without_model: Callable[[str, CleanBatch], T] | None = None,
    ) -> Iterator[T]:
        """Apply a picklable function to the authors with words, on the workers; log the outcome.

        Args:
            function: Gets a model and a batch of authors who passed its language check.
            without_model: Gets a language that has no model, and a batch of its authors. By
                default, such authors are failures.
        """
        for groups in self._run(_BatchTask(self.models, function, without_model)):
            yield from (value for _, value in groups)
        self.summary.log_outcome("Left out")

    def iter_predictions(self) -> Generator[Groups[BatchPredictions]]:
        """Yield the predictions of each batch, including authors with no words or no language."""
        task = _BatchTask(self.models, _predict_batch, without_language=_make_empty_predictions)
        return self._run(task)

    def _run[T](self, task: _BatchTask[T]) -> Generator[Groups[T]]:
        # This loads the models, which forked workers then share.
        self._log_models(self.source.list_languages(exact=False))
        author_count, character_count = self.source.estimate_size()
        jobs = min(self._jobs or get_default_jobs(), character_count // _MIN_CHARACTERS_PER_WORKER)
        batches = track_progress(self.source.iter_batches(), "predicting", author_count, weight=len)
        with closing(map_on_workers(task, batches, jobs, self._executor)) as results:
            for summary, groups in results:
                self.summary.add(summary)
                self._log_models(summary.languages)
                yield groups
        if self.summary == BatchSummary():
            raise self.source.make_no_authors_error()

    def _log_models(self, languages: Iterable[str]) -> None:
        """Log, once per language, which model is used."""
        for lang in sorted(set(languages) - self._logged_languages):
            self._logged_languages.add(lang)
            if isinstance(profiler := self.models.get(lang), Profiler):
                log.info("%s", self.models.describe(profiler))


@dataclass(frozen=True)
class _BatchTask[T]:
    """What a worker does with a batch: read it, and process the authors of each language.

    Args:
        models: The model of each language.
        function: As in `BatchRunner.map`.
        without_model: As in `BatchRunner.map`.
        without_language: Gets the authors who have no language. If it is given, `function` also
            gets the authors with no words. Otherwise both groups are left out.
    """

    models: ModelSet
    function: Callable[[Profiler, CleanBatch], T]
    without_model: Callable[[str, CleanBatch], T] | None = None
    without_language: Callable[[AuthorBatch], T] | None = None

    def __call__(self, item: AuthorBatch | LazyBatch) -> tuple[BatchSummary, Groups[T]]:
        batch = item if isinstance(item, AuthorBatch) else item.read()
        summary = BatchSummary()
        summary.add_read_errors(batch.errors)
        groups: Groups[T] = []
        for lang, rows in _group_by_language(batch).items():
            results = self._process_language(lang, batch.take(rows), summary)
            groups += [(rows[kept_rows], value) for kept_rows, value in results]
        return summary, groups

    def _process_language(
        self, lang: str | None, authors: AuthorBatch, summary: BatchSummary
    ) -> Iterator[tuple[IntArray, T]]:
        """Yield at most one result for `authors`, with the rows that it covers."""
        if lang is None:
            has_words = _clean_without_model(authors, summary).post_counts > 0
            summary.without_language += authors.take(np.flatnonzero(has_words)).ids
            if self.without_language:
                yield np.arange(len(authors)), self.without_language(authors)
        elif isinstance(model := self.models.get(lang), Profiler):
            clean = model.clean_batch(authors)
            _record_cleaning(clean, summary)
            is_kept = _check_languages(clean, lang, summary)
            if not self.without_language:
                is_kept &= clean.post_counts > 0
            if (rows := np.flatnonzero(is_kept)).size:
                clean = clean.take(rows)
                summary.languages[lang] += len(rows)
                summary.predicted_count += int(np.count_nonzero(clean.post_counts))
                summary.training_author_count += int(model.was_trained_on(clean).sum())
                yield rows, self.function(model, clean)
        elif self.without_model:
            clean = _clean_without_model(authors, summary)
            if (rows := np.flatnonzero(clean.post_counts)).size:
                summary.predicted_count += len(rows)
                yield rows, self.without_model(lang, clean.take(rows))
        else:
            summary.without_model[lang, str(model)] += len(authors)
            summary.failed += [(author_id, lang) for author_id in authors.ids]


def _group_by_language(batch: AuthorBatch) -> dict[str | None, IntArray]:
    indices = {lang: index for index, lang in enumerate(dict.fromkeys(batch.langs))}
    language_indices = np.fromiter(map(indices.__getitem__, batch.langs), np.int64, len(batch))
    return {lang: np.flatnonzero(language_indices == index) for lang, index in indices.items()}


def _clean_without_model(authors: AuthorBatch, summary: BatchSummary) -> CleanBatch:
    clean = clean_authors(authors, DEFAULT_TEXT_SETTINGS)
    _record_cleaning(clean, summary)
    return clean


def _record_cleaning(clean: CleanBatch, summary: BatchSummary) -> None:
    summary.removed += clean.removed
    ids = clean.authors.ids
    summary.without_words += [ids[row] for row in np.flatnonzero(clean.post_counts == 0)]


def _check_languages(clean: CleanBatch, lang: str, summary: BatchSummary) -> BoolArray:
    """Record the authors who write another language, and return the mask of authors to keep."""
    authors, is_kept = clean.authors, np.ones(len(clean.texts), bool)
    for row, other_language in enumerate(clean.other_languages):
        if other_language:
            name = f"{authors.ids[row]} ({other_language}, not {lang})"
            if authors.requires_prediction and authors.requires_prediction[row]:
                summary.unreliable.append(name)
            else:
                summary.in_other_language.append(name)
                summary.failed.append((authors.ids[row], lang))
                is_kept[row] = False
    return is_kept


def _predict_batch(profiler: Profiler, batch: CleanBatch) -> BatchPredictions:
    """Report the authors' own language code, which may be an equivalent of the model's."""
    return replace(profiler.predict_batch(batch), lang=batch.authors.langs[0])


def _make_empty_predictions(authors: AuthorBatch) -> BatchPredictions:
    post_counts = np.zeros(len(authors), np.int64)
    return BatchPredictions(authors.ids, None, post_counts, post_counts > 0)


def _to_absolute(value: Any) -> Any:
    """Make a path, or each path of a list, absolute. Anything else is returned unchanged."""
    if isinstance(value, list | tuple):
        return list(map(_to_absolute, value))
    is_path = isinstance(value, str | PathLike) and not is_standard_stream(value)
    return Path(value).absolute() if is_path else value


def _format_authors(template: str, names: Collection[str]) -> list[str]:
    """Return `template` with the number of authors and then their names, unless there are none."""
    authors = format_count(len(names), "author")
    return [f"{template.format(authors)}: {format_list(names)}"] if names else []
