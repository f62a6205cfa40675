"""The JSON, text and HTML forms of an evaluation."""

import json
from pathlib import Path

import pytest
from lxml import html

import authorprof
from tests.evaluation.helpers import score_columns

DATA = Path(__file__).parent / "data"


def flatten_json(value, path=()):
    """Yield the path and the value of each leaf, in order."""
    if value and isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten_json(child, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("pan15", "-p pan15/run -t pan15/truth.txt"),
        (
            "tables",
            "-p first-run.csv -p second-run.csv -t truth.csv --author-column user --by forum",
        ),
    ],
)
def test_json_keeps_the_keys_and_values_of_version_0_2(cli, monkeypatch, name, arguments):
    """The inputs in `data/` are made up, and the JSON files are what 0.2.0 printed for them."""
    monkeypatch.chdir(DATA)
    record = json.loads(cli("evaluate", *arguments.split(), "--json").stdout)
    expected = json.loads(Path(f"{name}.json").read_text()) | {"version": authorprof.__version__}
    leaves = [(path, value) for path, value in flatten_json(record) if path[-1] != "unanswered"]
    assert leaves == [
        (path, pytest.approx(value) if isinstance(value, float) else value)
        for path, value in flatten_json(expected)
    ]


def test_notebook_shows_tables_with_escaped_names():
    evaluation = score_columns(**{"<b>team</b>": ("aab", "abb")})
    tree = html.fromstring(evaluation._repr_html_())
    first_row = [cell.text_content() for cell in tree.find(".//tbody/tr")]
    assert first_row == ["en", "<b>team</b>", "3", "0.667", "0.208 to 0.939", "0.667"]
    assert "does not beat its baseline" in tree.text_content()
    assert not tree.xpath("//b")


def test_control_characters_in_names_and_labels_are_escaped():
    evaluation = score_columns(**{"\x1b[2J": (["\x1b[1m"], ["b"])})
    text = str(evaluation) + evaluation.format_confusions()
    assert "\x1b" not in text and r"\x1b[2J" in text and r"\x1b[1m" in text
