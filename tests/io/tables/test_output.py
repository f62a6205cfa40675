"""Writing of tables from columns."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from authorprof import AuthorprofError
from authorprof.io.tables import TableOutput, has_first_columns
from authorprof.io.tables.cells import escape_formula
from tests.io.tables.helpers import read_csv

COLUMNS = {
    "100% term": ["=1+1", 'a,"b"\nc', None],
    "count": np.array([1, -2, 3]),
    "share": np.array([0.25, np.nan, -12.0]),
    "p": np.array([1e-30, 1 / 3, np.nan]),
    "mixed": [np.float64(0.5), None, float("nan")],
}


def test_csv_has_empty_cells_quotes_and_no_formula(tmp_path):
    TableOutput(tmp_path / "t.csv", "a table", byte_order_mark=True).write(COLUMNS)
    assert (tmp_path / "t.csv").read_bytes().decode() == (
        "\ufeff100% term,count,share,p,mixed\r\n"
        "'=1+1,1,0.25,1e-30,0.5\r\n"
        '"a,""b""\nc",-2,,0.3333333333333333,\r\n'
        ",3,-12.0,,\r\n"
    )


@pytest.mark.parametrize("suffix", ["json", "jsonl", "parquet"])
def test_typed_formats_have_nulls(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    blocks = [
        {name: values[span] for name, values in COLUMNS.items()}
        for span in (slice(0), slice(1), slice(1, 3))
    ]
    TableOutput(path, "a table").write_blocks(list(COLUMNS), blocks)
    if suffix == "parquet":
        rows = parquet.read_table(path).to_pylist()
    else:
        text = path.read_text()
        rows = json.loads(text) if suffix == "json" else list(map(json.loads, text.splitlines()))
    assert list(rows[0]) == list(COLUMNS)
    assert [list(row.values()) for row in rows] == [
        ["=1+1", 1, 0.25, 1e-30, 0.5],
        ['a,"b"\nc', -2, None, 1 / 3, None],
        [None, 3, -12.0, None, None],
    ]


@given(st.lists(st.tuples(st.text("x,\"\t\r\n=-'é"), st.floats(-1e8, 1e8) | st.floats(0, 1))))
def test_cells_match_the_reference(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "reference.csv"
    texts, numbers = [text for text, _ in rows], np.array([value for _, value in rows]).round(6)
    TableOutput(path, "a table", has_first_columns("text")).write({"text": texts, "value": numbers})
    assert read_csv(path)[1:] == [
        [
            escape_formula(text),
            np.format_float_positional(value, trim="0") if value > 0 else repr(float(value)),
        ]
        for text, value in zip(texts, numbers, strict=True)
    ]


@pytest.mark.parametrize("row_count", [0, 1, 3])
def test_adjacent_float_columns_keep_their_cells(tmp_path, row_count):
    columns = {
        "a": np.array([np.nan, 0.25, -1234.5678901234]),
        "b": np.array([np.nan, np.nan, 0.000012]),
        "name": np.array(["x", "y", "z"], object),
        "c": np.array([np.nan, 1.0, 0.12345]),
    }
    for suffix in ("tsv", "jsonl"):
        output = TableOutput(tmp_path / f"table.{suffix}", "a table")
        output.write({name: values[:row_count] for name, values in columns.items()})
    lines = ["\t\tx\t", "0.25\t\ty\t1.0", "-1234.5678901234\t0.000012\tz\t0.12345"]
    assert (tmp_path / "table.tsv").read_text().splitlines()[1:] == lines[:row_count]
    records = map(json.loads, (tmp_path / "table.jsonl").read_text().splitlines())
    assert [record["a"] for record in records] == [None, 0.25, -1234.5678901234][:row_count]


def test_only_a_recognized_table_is_replaced(write_file):
    path = write_file("t.csv", "term,label\nx,y\n")
    for is_replaceable in (None, has_first_columns("term", "count")):
        with pytest.raises(AuthorprofError, match="will not overwrite"):
            TableOutput(path, "a table", is_replaceable)
    TableOutput(path, "a table", has_first_columns("term", "label")).write({"term": ["z"]})
    assert read_csv(path) == [["term"], ["z"]]


@pytest.mark.parametrize("name", ["t.txt", "t.parquet.gz", "t"])
def test_unknown_suffix_is_refused(tmp_path, name):
    with pytest.raises(AuthorprofError, match=r"must end in one of \.csv"):
        TableOutput(tmp_path / name, "a table")
