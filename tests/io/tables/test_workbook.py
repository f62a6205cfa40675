"""Sheets of .xlsx workbooks."""

from zipfile import ZipFile

import openpyxl
import pytest

from authorprof import AuthorprofError
from authorprof.io.tables import workbook
from tests.io.tables.helpers import read_authors, read_posts


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [[None, "My posts"], [], [None, "Author", "Text", "y"], [None, 7, 12, 1], [None, None, "b"]]


@pytest.mark.parametrize("title", [[None, "My posts"], ["My posts"]])
def test_title_other_sheets_and_merged_ids(tmp_path, title):
    path = write_workbook(
        tmp_path / "t.xlsx", notes=[["read me"]], data=[title, *ROWS[1:], ROWS[2]]
    )
    book = openpyxl.load_workbook(path)
    book["data"].merge_cells("B4:B5")
    book.save(path)
    [author] = read_authors(path, labels=["y"])
    assert (author.id, author.posts, author.labels) == ("7", ["12", "b"], {"y": "1"})


def test_sheet_option_chooses_among_several(tmp_path):
    second_rows = [["author", "text"], [1234567890123450, "c"]]
    path = write_workbook(tmp_path / "t.xlsx", first=ROWS, second=second_rows)
    with pytest.raises(AuthorprofError, match="first, second with --sheet"):
        read_posts(path)
    with pytest.raises(AuthorprofError, match=r"row 2: .*rounded"):
        read_posts(path, sheet="Second")
    with pytest.raises(AuthorprofError, match="no sheet 'third' among Sheet, first, second"):
        read_posts(path, sheet="third")


def test_distant_cell_that_is_only_formatted_does_not_count(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", data=[["author", "text"], ["a", "b"]])
    book = openpyxl.load_workbook(path)
    book["data"]["XFD100000"].number_format = "0.00"
    book.save(path)
    assert read_posts(path) == {"a": ["b"]}


def test_shared_string_counts_for_each_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 100_000)
    path = tmp_path / "t.xlsx"
    write_shared_string_workbook(path, "x" * 10_000, row_count=5)
    assert len(read_posts(path, author_column=None)) == 5
    write_shared_string_workbook(path, "x" * 10_000, row_count=20)
    with pytest.raises(AuthorprofError, match="the limit is 100,000"):
        read_posts(path, author_column=None)


def write_shared_string_workbook(path, text, row_count):
    """Write a column `text` whose cells all refer to one shared string, as Excel does."""
    write_workbook(path)
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rows = (
        f'<row r="{n}"><c r="A{n}" t="s"><v>{int(n > 1)}</v></c></row>'
        for n in range(1, row_count + 2)
    )
    members["xl/worksheets/sheet1.xml"] = (
        f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>"
    )
    members["xl/sharedStrings.xml"] = f"<sst><si><t>text</t></si><si><t>{text}</t></si></sst>"
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
