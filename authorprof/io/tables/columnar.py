"""Data frames and Parquet files, whose typed columns narwhals presents through one interface."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from authorprof.errors import AuthorprofError, require_extra
from authorprof.io.tables.cells import ColumnValues, concatenate_blocks, parse_author_ids
from authorprof.io.tables.files import FileTable
from authorprof.io.tables.nested import DepthError, Fields, build_block, format_scalar
from authorprof.io.tables.table import DEFAULT_TABLE_OPTIONS, Column, RowBlock, Table, TableOptions

if TYPE_CHECKING:
    import narwhals as nw

_MAX_BATCH_ROWS = 10_000
_MAX_BATCH_BYTES = 2**25
_MAX_ENCODED_CHUNK_BYTES = 2**21
_MAX_EXACT_FLOAT32 = 2**24


class _ColumnarTable(Table):
    """A table that is read in batches of typed columns."""

    @abstractmethod
    def _iter_batches(self, names: Sequence[str]) -> Iterator[nw.DataFrame[Any]]:
        """Yield consecutive rows of the columns `names`, in that order."""

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        header = self._read_header(())
        names = self._find_stored_names(columns, header)
        unmatched = {index for index, column in enumerate(columns) if column.is_required}
        first_number = 1
        for batch in self._iter_batches(names):
            selections = self._select_values(batch, names, [column.name for column in columns])
            unmatched = {index for index in unmatched if selections[index] is None}
            row_numbers = range(first_number, first_number + len(batch))
            yield build_block(self, columns, selections, row_numbers)
            first_number = row_numbers.stop
        if unmatched and first_number > 1:
            raise self._make_missing_column_error(columns[min(unmatched)], header)

    def _find_stored_names(self, columns: Sequence[Column], header: Sequence[str]) -> list[str]:
        """Return the names in `header` of the columns that are or contain any of `columns`."""
        fields = Fields(header, list)
        names: dict[str, None] = {}
        for column in columns:
            matches = list(fields.iter_matches(column.name))
            self._check_unique(column, sum(not remainder for _, remainder in matches))
            if column.is_required and not matches:
                raise self._make_missing_column_error(column, header)
            names |= dict.fromkeys(name for name, _ in matches)
        return list(names)

    def _select_values(
        self, batch: nw.DataFrame[Any], stored_names: Sequence[str], names: Sequence[str]
    ) -> list[list[Any] | None]:
        series_by_name = dict(zip(stored_names, batch.iter_columns(), strict=True))
        fields = Fields(stored_names, lambda name: _convert_series(series_by_name[name]))
        try:
            return list(map(fields.select, names))
        except DepthError as error:
            raise AuthorprofError(f"{self.name}: {error}") from None


class FrameTable(_ColumnarTable):
    """A data frame of pandas, Polars or another library that narwhals supports."""

    def __init__(self, frame: Any, options: TableOptions = DEFAULT_TABLE_OPTIONS) -> None:
        import narwhals as nw

        super().__init__("<data frame>", options)
        try:
            wrapped = nw.from_native(frame, pass_through=True)
        except nw.exceptions.DuplicateError as error:
            raise AuthorprofError(f"{self.name}: {error}") from error
        if not isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
            raise TypeError(f"expected a pandas or Polars data frame, not {type(frame).__name__}")
        self._is_lazy = isinstance(wrapped, nw.LazyFrame)
        self._frame = wrapped.collect() if isinstance(wrapped, nw.LazyFrame) else wrapped

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        return list(map(str, self._frame.columns))  # pandas allows numbers as names

    def _iter_batches(self, names: Sequence[str]) -> Iterator[nw.DataFrame[Any]]:
        frame = self._select_columns(names)
        for start in range(0, len(frame), _MAX_BATCH_ROWS):
            yield frame[start : start + _MAX_BATCH_ROWS]

    def _select_columns(self, names: Sequence[str]) -> nw.DataFrame[Any]:
        return self._frame[:, list(map(self._read_header(()).index, names))]

    def build_frame(
        self, header: Sequence[str], blocks: Iterable[Mapping[str, ColumnValues]]
    ) -> Any:
        """Return `blocks` as a frame of the same library as this one.

        The ids in a column `author` are replaced by this frame's values for them, in their dtype,
        so that the result can be joined to this frame.
        """
        import narwhals as nw

        backend = self._frame.implementation
        series_by_name = {}
        for name, values in concatenate_blocks(header, blocks).items():
            if name == "author":
                series = self._restore_ids(list(values))
            elif isinstance(values, np.ndarray):
                series = nw.Series.from_numpy(name, values, backend=backend)
                series = series.fill_nan(None) if series.dtype.is_float() else series
            else:
                dtype = None if any(value is not None for value in values) else nw.String
                series = nw.new_series(name, values, dtype, backend=backend)
            series_by_name[name] = series.to_native()
        frame = nw.from_dict(series_by_name, backend=backend)
        return (frame.lazy() if self._is_lazy else frame).to_native()

    def _restore_ids(self, ids: Sequence[str]) -> nw.Series[Any]:
        """Return the original value of each id: that of the first row that has it."""
        import narwhals as nw

        backend, id_name = self._frame.implementation, self.options.author_column
        if id_name is None:
            return nw.new_series("author", list(map(int, ids)), nw.Int64, backend=backend)
        stored_names = self._find_stored_names([Column(id_name)], self._read_header(()))
        frame = self._select_columns(stored_names)
        values = self._select_values(frame, stored_names, [id_name])[0] or []
        row_ids = parse_author_ids([format_scalar(value, id_name) for value in values])
        first_rows = dict(zip(reversed(row_ids), range(len(row_ids) - 1, -1, -1), strict=True))
        rows = list(map(first_rows.__getitem__, ids))
        _, remainder = next(Fields(stored_names, list).iter_matches(id_name))
        if remainder:  # a field of nested objects has no series of its own
            return nw.new_series("author", [values[row] for row in rows], backend=backend)
        return nw.maybe_reset_index(next(frame.iter_columns())[rows])


class ParquetTable(_ColumnarTable, FileTable):
    """A Parquet file, of which only the requested columns are read."""

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        with self._open_parquet() as parquet_file:
            return list(parquet_file.schema_arrow.names)

    def _iter_batches(self, names: Sequence[str]) -> Iterator[nw.DataFrame[Any]]:
        with self._open_parquet() as parquet_file:
            metadata = parquet_file.metadata
        import narwhals as nw
        import pyarrow as pa

        for group_index in range(metadata.num_row_groups):
            group = metadata.row_group(group_index)
            chunks = {
                chunk.path_in_schema: chunk
                for chunk in map(group.column, range(group.num_columns))
                if any(f"{chunk.path_in_schema}.".startswith(f"{name}.") for name in names)
            }
            group_bytes = self._estimate_bytes(metadata, group_index, chunks)
            row_count = _MAX_BATCH_BYTES * group.num_rows // max(group_bytes, 1)
            row_count = min(max(row_count, 1), _MAX_BATCH_ROWS)
            # A small dictionary stays encoded, so that a repeated value is decoded once a batch.
            small_paths = [
                path
                for path, chunk in chunks.items()
                if chunk.total_uncompressed_size < _MAX_ENCODED_CHUNK_BYTES
            ]
            with self._open_parquet(metadata=metadata, read_dictionary=small_paths) as reader:
                batches = reader.iter_batches(row_count, [group_index], names, use_threads=False)
                for batch in batches:
                    yield nw.from_native(pa.Table.from_batches([batch]).select(names))

    def _estimate_bytes(self, metadata: Any, group_index: int, chunks: Mapping[str, Any]) -> int:
        """Return an upper estimate of the decoded size of a row group's column `chunks`, by path.

        The stored size counts a dictionary's values once, although every row may repeat the
        longest of them. The dictionaries are therefore read, with the group's first row.
        """
        total_bytes = 0
        with self._open_parquet(metadata=metadata, read_dictionary=list(chunks)) as reader:
            for path, chunk in chunks.items():
                total_bytes += chunk.total_uncompressed_size + 8 * chunk.num_values
                if chunk.has_dictionary_page and chunk.num_values:
                    batch = next(reader.iter_batches(1, [group_index], [path], use_threads=False))
                    total_bytes += chunk.num_values * _measure_longest_value(batch.column(0))
        return total_bytes

    @contextmanager
    def _open_parquet(self, **reader_options: Any) -> Iterator[Any]:
        with require_extra("tables"):
            import pyarrow as pa
            from pyarrow import parquet
        with self._file.open() as file:
            try:
                yield parquet.ParquetFile(
                    file, buffer_size=2**20, pre_buffer=False, **reader_options
                )
            except (OSError, pa.ArrowException) as error:
                raise AuthorprofError(f"{self.name}: cannot be read as Parquet: {error}") from error


def _measure_longest_value(array: Any) -> int:
    """Return the byte length of the longest value in the dictionary of an array's one leaf."""
    import pyarrow as pa
    from pyarrow import compute

    while pa.types.is_nested(array.type):
        array = array.field(0) if pa.types.is_struct(array.type) else array.values
    if not pa.types.is_dictionary(array.type):
        return 0
    return int(compute.max(compute.binary_length(array.dictionary)).as_py() or 0)


def _convert_series(series: nw.Series[Any]) -> list[Any]:
    """Return a column as Python values, with None for each library's missing value."""
    import narwhals as nw

    if series.implementation.is_pyarrow() and series.dtype == nw.Categorical:
        array = series.to_native().combine_chunks()
        dictionary = [*array.dictionary.to_pylist(), None]
        return [dictionary[index] for index in array.indices.cast("int64").fill_null(-1).tolist()]
    values = series.to_list()
    if series.null_count():
        for index in np.flatnonzero(series.is_null().to_numpy()).tolist():
            values[index] = None
    return list(map(_convert_float32, values)) if series.dtype == nw.Float32 else values


def _convert_float32(value: float | None) -> float | str | None:
    """Keep only the digits that 32 bits hold. A large number is spelled as a rounded one."""
    if value is None:
        return None
    return f"{value:.7e}" if abs(value) >= _MAX_EXACT_FLOAT32 else float(str(np.float32(value)))
