"""Formatting of lists in messages, and of tables and paragraphs as HTML."""

from lxml import html

from authorprof._utils.formatting import DisplayTable, format_list, render_html

SCRIPT = "<script>alert('x')</script>"


def test_markup_in_cells_and_paragraphs_stays_text():
    tree = html.fromstring(render_html(DisplayTable([SCRIPT, SCRIPT], [[SCRIPT, SCRIPT]]), SCRIPT))
    assert not tree.xpath("//script")
    assert [node.text_content() for node in tree.iter("th", "td", "p")] == [SCRIPT] * 5


def test_empty_columns_tables_and_paragraphs_are_left_out():
    table = DisplayTable(["label", "note", "authors"], [["red", "", "2"]])
    tree = html.fromstring(render_html("", DisplayTable(["label"], []), table))
    assert [node.tag for node in tree] == ["table"]
    rows = [[cell.text_content() for cell in row] for row in tree.iter("tr")]
    assert rows == [["label", "authors"], ["red", "2"]]


def test_long_list_shows_five_names_and_a_count():
    assert format_list(list("abcde")) == "a, b, c, d, e"
    assert format_list(list("abcdefgh")) == "a, b, c, d, e, and 3 more"
