"""Tables: posts and labels in, and predictions and other results out.

Data stays in columns throughout. A format (`formats.py`) yields blocks of text cells. `rows.py`
encodes them as integer arrays and spools the posts, `authors.py` groups the rows by author, and
`source.py` yields batches of authors. `output.py` writes columns in any format.
"""

from authorprof.io.tables.columnar import FrameTable
from authorprof.io.tables.formats import (
    FORMATS,
    SUFFIXES,
    Frame,
    Input,
    Inputs,
    is_frame,
    open_table,
)
from authorprof.io.tables.labels import CATEGORY, NUMBER, parse_labels, split_label_type
from authorprof.io.tables.output import TableOutput, has_first_columns, is_table_path
from authorprof.io.tables.predictions import (
    open_prediction_output,
    open_prediction_table,
    read_predictions,
    tabulate_predictions,
)
from authorprof.io.tables.source import (
    SHEET_ID_COLUMN,
    SHEET_ID_PREFIX,
    TableSource,
    find_label_columns,
    open_label_table,
    read_label_table,
)
from authorprof.io.tables.table import DEFAULT_TABLE_OPTIONS, TABLE_KEYWORDS, Table, TableOptions
from authorprof.labels import normalize_column_name

__all__ = [
    "CATEGORY",
    "DEFAULT_TABLE_OPTIONS",
    "FORMATS",
    "NUMBER",
    "SHEET_ID_COLUMN",
    "SHEET_ID_PREFIX",
    "SUFFIXES",
    "TABLE_KEYWORDS",
    "Frame",
    "FrameTable",
    "Input",
    "Inputs",
    "Table",
    "TableOptions",
    "TableOutput",
    "TableSource",
    "find_label_columns",
    "has_first_columns",
    "is_frame",
    "is_table_path",
    "normalize_column_name",
    "open_label_table",
    "open_prediction_output",
    "open_prediction_table",
    "open_table",
    "parse_labels",
    "read_label_table",
    "read_predictions",
    "split_label_type",
    "tabulate_predictions",
]
