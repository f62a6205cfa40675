"""The entry points of batch prediction: to a PAN run, a table, a data frame or one profile."""

import logging
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.files import is_standard_stream
from authorprof._utils.formatting import format_count, format_list
from authorprof.batch.models import choose_models
from authorprof.batch.runner import BatchRunner, BatchSummary, open_runner
from authorprof.editions import get_edition
from authorprof.errors import AuthorprofError
from authorprof.io.pan.output import RunWriter
from authorprof.io.source import SingleAuthorSource
from authorprof.io.tables import (
    SUFFIXES,
    Frame,
    FrameTable,
    Inputs,
    TableOptions,
    TableOutput,
    TableSource,
    is_table_path,
    open_prediction_output,
    tabulate_predictions,
)
from authorprof.profiler import Profiler
from authorprof.records import BatchPredictions, Profile, ReadError
from authorprof.text.languages import parse_language_code

if TYPE_CHECKING:
    from concurrent.futures import Executor

log = logging.getLogger(__name__)

_FILE_SUFFIXES = (".xls", ".xlsx", ".xml", ".zip", ".gz", ".zst", ".xz", ".bz2", ".txt")
"""An output with one of these suffixes is not meant to be the directory of a PAN run."""
_EMPTY_LABELS = "Left the labels empty for"

type _Columns = dict[str, NDArray[Any]]


def predict_files(
    source: Inputs,
    output: str | PathLike[str],
    *,
    method: str | None = None,
    model: str | PathLike[str] | Profiler | None = None,
    edition: int | None = None,
    lang: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **table_options: Any,
) -> BatchSummary:
    """Do the work of `authorprof predict`, and return the outcome.

    Args:
        source: A PAN directory or .zip, an author file or a table of posts; or a list of these.
        output: A directory for a PAN run, a table for one row per author, or "-" for stdout.
        edition: The year of the PAN edition, instead of the one detected from the files.
        executor: Replaces the local workers. Its workers must see the same files.

    The other keywords are those of `predict_table`.
    """
    runner = open_runner(
        source,
        TableOptions(**table_options),
        method=method,
        model=model,
        edition=edition,
        lang=lang,
        jobs=jobs,
        executor=executor,
        requires_edition=not is_table_path(output),
    )
    _write_output(runner, Path(output))
    return runner.summary


def predict_table[FrameT: Frame](
    frame: FrameT,
    *,
    method: str | None = None,
    model: str | PathLike[str] | Profiler | None = None,
    edition: int | None = None,
    lang: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    **table_options: Any,
) -> FrameT:
    """Predict the traits of the authors in a data frame.

    Args:
        frame: A pandas or Polars frame with one post per row: `author`, `text`, optionally `lang`.
        method: By default the ensemble, or the model's only method.
        model: A directory of trained models or a `Profiler`, instead of the bundled models.
        edition: The year of a PAN edition, whose traits and labels are then predicted.
        lang: Selects the authors of one language, and is assumed for those who state none.
        jobs: The maximum number of worker processes. By default, the available cores.
        executor: Replaces the local workers. Its workers must see the same model directory.
        table_options: The options of `authorprof predict` for tables, such as `text_column`.

    Returns:
        A frame of the same library, with the rows and columns of `authorprof predict -o FILE.csv`.
        The ids keep their dtype. An author with no words or no identifiable language has empty
        labels. Any other author who gets no prediction has no row, and is named in a warning.

    Raises:
        AuthorprofError: If no author has a row.
    """
    table = FrameTable(frame, TableOptions(**table_options))
    source = TableSource(table, parse_language_code(lang))
    model = Path(model).absolute() if isinstance(model, str | PathLike) else model  # for workers
    runner = BatchRunner(source, choose_models(source, method, model, edition), jobs, executor)
    header = _build_header(runner)
    blocks = list(_iter_blocks(runner, header))
    summary = runner.summary
    summary.log_outcome(_EMPTY_LABELS)
    if failed_ids := [author_id for author_id, _ in summary.failed]:
        count = format_count(len(failed_ids), "author")
        message = f"{count} got no prediction: {format_list(failed_ids)}"
        if not blocks:
            reasons = [error.message for error in summary.read_errors[:1]]
            raise AuthorprofError("\n".join([message, *reasons, *summary.list_failure_reasons()]))
        warnings.warn(message, stacklevel=2)
    return cast("FrameT", table.build_frame(header, blocks))


def predict_posts(
    posts: Sequence[str],
    output: Path | None,
    *,
    method: str | None,
    model: Path | None,
    edition: int | None,
    lang: str | None,
) -> tuple[Profile | None, BatchSummary]:
    """Do the work of `authorprof predict --text`, whose `posts` are those of one author.

    Returns:
        The author's profile, unless it was written to `output` or there is none, and the outcome.
    """
    source = SingleAuthorSource(posts, lang)
    is_pan_run = output is not None and not is_table_path(output)
    models = choose_models(source, method, model, edition, requires_edition=is_pan_run)
    runner = BatchRunner(source, models, jobs=1)
    if output is not None:
        _write_output(runner, output)
        return None, runner.summary
    profiles = [profile for batch in _iter_predictions(runner) for profile in batch.to_profiles()]
    runner.summary.log_outcome(_EMPTY_LABELS)
    return profiles[0] if profiles else None, runner.summary


def _write_output(runner: BatchRunner, path: Path) -> None:
    if is_table_path(path):
        _write_table(runner, open_prediction_output(path))
    elif path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir():
        raise AuthorprofError(f"{path}: the output must be a directory, or a table ({SUFFIXES})")
    else:
        _write_pan_run(runner, path)
    if count := runner.summary.predicted_count:
        if not runner.summary.training_author_count:
            log.info("The model was trained on 0 of these authors")
        destination = "stdout" if is_standard_stream(path) else path
        log.info("Wrote %s to %s", format_count(count, "prediction"), destination)


def _write_table(runner: BatchRunner, output: TableOutput) -> None:
    header, summary = _build_header(runner), runner.summary
    with closing(_iter_blocks(runner, header)) as blocks:
        first_block = list(islice(blocks, 1))
        if first_block or (header and summary.supersedes_earlier_run and output.exists()):
            output.write_blocks(header, chain(first_block, blocks))
    summary.log_outcome(_EMPTY_LABELS)


def _build_header(runner: BatchRunner) -> list[str]:
    """Return the union of the columns of the run's models; none if no language has a model."""
    # If no author has a language, the empty rows still get the columns of a prediction.
    languages = runner.source.list_languages() or [runner.models.get_default_language()]
    profilers = (
        model for model in map(runner.models.get, languages) if isinstance(model, Profiler)
    )
    tables = (tabulate_predictions(profiler.predict_texts([])) for profiler in profilers)
    return list(dict.fromkeys(chain.from_iterable(tables)))


def _iter_blocks(runner: BatchRunner, header: Sequence[str]) -> Generator[_Columns]:
    """Yield the columns of each batch, with its languages merged back into the input's order."""
    with closing(runner.iter_predictions()) as batches:
        for groups in batches:
            if groups and header:
                order = np.concatenate([rows for rows, _ in groups]).argsort()
                tables = [tabulate_predictions(predictions) for _, predictions in groups]
                yield {name: _concatenate_column(name, tables)[order] for name in header}


def _concatenate_column(name: str, tables: Sequence[_Columns]) -> NDArray[Any]:
    """Concatenate one column of `tables`, with missing values for the tables that lack it."""
    has_text = any(table[name].dtype == object for table in tables if name in table)
    missing_value = None if has_text else np.nan
    return np.concatenate(
        [
            table[name] if name in table else np.full(len(table["author"]), missing_value)
            for table in tables
        ]
    )


def _write_pan_run(runner: BatchRunner, directory: Path) -> None:
    source, summary = runner.source, runner.summary
    edition = get_edition(runner.models.edition or 0)
    # The scorer of a flat edition takes one language, so several get a subdirectory each.
    writer = RunWriter(directory, edition, not edition.flat or len(source.list_languages()) > 1)
    writer.check_existing_files(source)
    if not runner.models.is_bundled:
        for profiler in runner.load_profilers(exact=False).values():
            writer.check_traits(list(profiler.traits), profiler.lang)
    with closing(_iter_predictions(runner)) as batches:
        for predictions in batches:
            if predictions.lang:
                summary.write_errors += writer.write(predictions)
            else:
                problem = "has no language, which a PAN run requires: give it with --lang"
                summary.add_read_errors(
                    [ReadError(f"{id_} {problem}", id_) for id_ in predictions.ids]
                )
    summary.predicted_count = writer.written_count
    summary.log_outcome("Gave the training prior to")
    if summary.supersedes_earlier_run:
        writer.remove_outdated(summary.failed)
    writer.warn_of_other_files()


def _iter_predictions(runner: BatchRunner) -> Generator[BatchPredictions]:
    with closing(runner.iter_predictions()) as batches:
        yield from (predictions for groups in batches for _, predictions in groups)
