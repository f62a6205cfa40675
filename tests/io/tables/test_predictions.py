"""Tables of predictions: writing them, and reading them back."""

import numpy as np
import pytest
from numpy.testing import assert_equal

from authorprof import AuthorprofError
from authorprof.io.tables import (
    TableOptions,
    open_prediction_output,
    open_prediction_table,
    read_predictions,
    tabulate_predictions,
)
from authorprof.records import BatchPredictions
from tests.io.tables.helpers import ENGLISH, read_csv
from tests.synthetic import make_synthetic_authors


def read_run(path, **options):
    return read_predictions(open_prediction_table(path, TableOptions(**options)))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet"])
@pytest.mark.parametrize("calibrated", [True, False])
def test_predictions_round_trip_and_hold_no_formula(tmp_path, suffix, calibrated):
    ids = ["=1+1", "'=1", "-x", "@y", "007", "'plain", 'a,"b"\tc', "no words"]
    if suffix not in ("csv", "tsv"):  # it is written unescaped, and read like any table
        ids.remove("'=1")
    values = {"@side": [0.75, 0.25], "level": [1.5, -1.5], "mood": [-0.25]}
    has_prediction = np.array(ids) != "no words"
    predictions = BatchPredictions(
        ids,
        "en",
        2 * has_prediction,
        has_prediction,
        classes={"@side": ("=left", "+right"), "level": ("3", "4"), "mood": ()},
        values={trait: np.tile(row, (len(ids), 1)) for trait, row in values.items()},
        label_indices={trait: np.zeros(len(ids), int) for trait in values},
        calibrated=calibrated,
    )
    path = tmp_path / f"out.{suffix}"
    open_prediction_output(path).write(tabulate_predictions(predictions))

    def make_column(value, empty):
        return [value] * (len(ids) - 1) + [empty]

    table = read_run(path)
    assert (table.ids, table.langs) == (ids, ["en"] * len(ids))
    labels = {"@side": "=left", "level": "3", "mood": -0.25}
    assert table.labels == {trait: make_column(label, None) for trait, label in labels.items()}
    expected = {
        "@side": {"=left": make_column(0.75, np.nan), "+right": make_column(0.25, np.nan)},
        "level": {"3": make_column(1.5, np.nan), "4": make_column(-1.5, np.nan)},
    }
    assert_equal(
        (table.probabilities, table.scores), (expected, {}) if calibrated else ({}, expected)
    )
    if suffix == "csv":
        cells = {cell for row in read_csv(path) for cell in row if cell.startswith(tuple("=+-@"))}
        assert cells == {"-0.25", "-1.5"}


def test_author_with_no_words_is_unanswered(write_table, run_predict, cli, tmp_path):
    rows = [("a", ENGLISH, "en", "female"), ("b", "@someone https://example.org", "en", "female")]
    path = write_table("author text lang gender", *rows)
    assert run_predict(path)[0] == ["a en 1", "b en 0"]
    assert [label is None for label in read_run(tmp_path / "out.csv").labels["gender"]] == [
        False,
        True,
    ]


def test_predictions_with_an_added_column_of_fractions_are_kept(write_table, run_predict, tmp_path):
    path, output = write_table("author text lang", ("a", ENGLISH, "en")), tmp_path / "out.csv"
    run_predict(path)
    header, row = output.read_text().splitlines()
    output.write_text(edited_text := f"{header},weight\n{row},0.75\n")
    assert "will not overwrite" in run_predict(path, status=1)[1]
    assert output.read_text() == edited_text


def test_class_that_is_really_named_na(write_table, cli, tmp_path):
    areas = {"female": "NA", "male": "EU"}
    authors = make_synthetic_authors(24)
    rows = [(a.id, post, "en", areas[a.labels["gender"]]) for a in authors for post in a.posts]
    path = write_table("author text lang area", *rows)
    model, output = tmp_path / "model", tmp_path / "out.csv"
    options = ["--label", "area", "--not-missing", "NA"]
    cli("train", "-i", path, "-o", model, "--method", "spi", *options)
    cli("predict", "-i", path, "-o", output, "--model", model)
    assert read_run(output).labels["area"] == ["NA", "EU"] * 12
    assert "24" in cli("evaluate", "-p", output, "-t", path, *options).stdout


def test_missing_cells_in_predictions(write_table, caplog):
    rows = [("a", "NA", "NA", "x", 1, 0), ("b", "en", 2, "NA", "NA", "NaN"), ("NA", "en", 1, "x")]
    table = read_run(write_table("author lang posts y y_prob_x y_prob_z", *rows))
    assert (table.ids, table.langs, table.labels) == (["a", "b"], [None, "en"], {"y": ["x", None]})
    assert_equal(table.probabilities, {"y": {"x": [1, np.nan], "z": [0, np.nan]}})
    assert "no prediction in 1 row" in caplog.text
    assert "left out 1 row" in caplog.text


def test_retyped_header_float_codes_and_joined_columns(write_file):
    text = "Author;Bot;Bot Prob 0.0;Bot Prob 1.0;share\na;1.0;0,25;0.75;12%\n"
    table = read_run(write_file("run.csv", text))
    assert table.labels == {"Bot": ["1"], "share": ["12%"]}
    assert_equal(table.probabilities, {"Bot": {"0": [0.25], "1": [0.75]}})


def test_repeated_trait_column_is_refused(write_table):
    with pytest.raises(AuthorprofError, match="2 columns are named 'y'"):
        read_run(write_table("author y Y", ("a", "x", "z")))


@pytest.mark.parametrize("cell", ["inf", "high"])
def test_probability_must_be_a_finite_number(write_table, cell):
    with pytest.raises(AuthorprofError, match=f"line 3: '{cell}' is not a finite number"):
        read_run(write_table("author y y_prob_x", ("a", "x", 1), ("b", "x", cell)))


@pytest.mark.parametrize(("truth", "expected"), [((0.0, 1.0, 1.0), "0.667"), ((0.5, 1, 3), "RMSE")])
def test_constant_prediction_is_scored_by_the_type_of_the_truth(write_table, cli, truth, expected):
    run = write_table("author y", *((name, 1.0) for name in "abc"), name="run.csv")
    path = write_table("author y", *zip("abc", truth, strict=True))
    lines = cli("evaluate", "-p", run, "-t", path).stdout.splitlines()
    assert expected in lines[1].split()[:4]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_options_of_the_truth_do_not_apply_to_a_run(write_file, encoding):
    path = write_file("run.csv", "author,y\nzoë,x\n".encode(encoding))
    options = {
        "encoding": "cp1252",
        "author_column": "user",
        "input_format": "json",
        "record_path": "data",
    }
    assert read_run(path, **options).ids == ["zoë"]
