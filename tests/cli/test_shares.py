"""`authorprof shares`."""

import io
import json
import re
from base64 import b64decode
from dataclasses import replace

import pandas as pd
import pytest

import authorprof
from authorprof import Author
from tests.analysis.populations import (
    draw_label_frame,
    make_authors,
    to_posts_frame,
    train_gender_model,
    train_three_trait_model,
)
from tests.files import EXAMPLES, REPOSITORY
from tests.synthetic import make_synthetic_authors


@pytest.fixture
def run_shares(cli, tmp_path, monkeypatch):
    """A function that runs the command on a frame. With `--json`, the result has `rows`."""
    monkeypatch.chdir(tmp_path)

    def run_command(posts, *args, status=0, labels=None, train_model=train_gender_model):
        posts.to_csv("posts.csv", index=False)
        train_model().save("model")
        if labels is not None:
            labels.to_csv("labels.csv", index=False)
            args += ("--labelled", "labels.csv")
        result = cli("shares", "-i", "posts.csv", "--model", "model", *args, status=status)
        if "--json" in args and result.stdout:
            result.rows = json.loads(result.stdout)["shares"]
        return result

    return run_command


def test_json_keeps_every_key_and_value_of_release_0_2(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (EXAMPLES / "posts.csv").copy_into(tmp_path)
    labels = {"author": ["a01", "a02", "a03", "a13", "a14", "a15"], "gender": list("FMFMMM")}
    pd.DataFrame(labels).to_csv("sample.csv", index=False)
    arguments = "-i", "posts.csv", "--by", "region", "--labelled", "sample.csv", "--json"
    actual = json.loads(cli("shares", *arguments).stdout)
    released = json.loads((REPOSITORY / "tests" / "data" / "shares-released.json").read_text())
    assert actual.keys() == {*released, "differences"}
    assert all(actual[key] == released[key] for key in ("model", "input", "seed"))
    assert actual["settings"].items() >= released["settings"].items()
    assert len(actual["notes"]) == len(released["notes"])
    for row, released_row in zip(actual["shares"], released["shares"], strict=True):
        assert list(row) == [*released_row, "estimator", "effective_sample_size", "model_worth"]
        del released_row["unfamiliarity"]  # it was 0 beside a labelled sample
        assert {key: row[key] for key in released_row} == pytest.approx(released_row)
    difference_keys = ["lang", "trait", "group", "reference", "label", "difference", "low", "high"]
    assert list(actual["differences"][0]) == difference_keys


def test_json_without_groups(run_shares):
    result = run_shares(to_posts_frame(make_authors(40, 0.5, 1)), "--json")
    record, (female, male) = json.loads(result.stdout), result.rows
    assert "group" not in female
    assert (female["share"], female["low"]) == pytest.approx((1 - male["share"], 1 - male["high"]))
    assert record["version"] == authorprof.__version__
    assert record["input"] == {"posts": "posts.csv"}
    assert record["model"] == "model: en, ensemble"


def test_authors_with_no_words_or_no_prediction_are_left_out(run_shares):
    authors = make_authors(30, 0.5, 1)
    wordless = [Author("blank", [" "], "en"), Author("linker", ["https://example.org @ana"], "en")]
    others = [*wordless, Author("finn", ["hyvää huomenta"], "fi")]
    result = run_shares(to_posts_frame(authors + others), "--json", status=1)
    assert result.rows == run_shares(to_posts_frame(authors), "--json").rows
    assert "Left out 2 authors with no words: blank, linker" in result.log_output
    assert "leave out 1 author with no prediction" in result.stdout
    assert "no author has words" in run_shares(to_posts_frame(wordless), status=1).log_output


def test_authors_with_no_identifiable_language_are_counted():
    posts = to_posts_frame([Author("ana", ["good morning"], "en"), Author("bob", ["ok"])])
    assert "leave out 1 author with no identifiable language" in str(authorprof.shares(posts))


def test_language_without_a_model_is_estimated_from_the_sample(run_shares):
    authors = [replace(author, lang="fi") for author in make_authors(40, 0.25, 1)]
    labels = draw_label_frame(authors, 40)
    result = run_shares(to_posts_frame(authors), "--json", labels=labels)
    row = result.rows[0]
    assert (row["lang"], row["share"], row["estimator"]) == ("fi", 0.25, "sample proportion")
    assert json.loads(result.stdout)["model"] is None
    posts = to_posts_frame([*authors, Author("swede", ["god morgon"], "sv")])
    result = run_shares(posts, "--json", labels=labels, status=1)
    assert "1 author in sv, which has no model and no labelled author" in result.log_output
    assert "With --labelled, shares need no model" in run_shares(posts, status=1).log_output


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["--trait", "height"], 1, "height is a number: there are shares of gender, variety"),
        (["--trait", "mood"], 1, "no trait 'mood'"),
        (["--by", "forum"], 1, "no column 'forum'"),
        (["--by", "lang", "--by", "text"], 2, "takes one value"),
        (["--labelled", "truth.txt"], 1, "must be a table"),
        (["--bins", "35"], 2, "needs --labelled"),
        (["--bins", "young"], 2, "not a list of numbers"),
        (["-o", "-", "--json"], 2, "both write to stdout"),
        (["-o", "posts.csv"], 1, "not a table of shares"),
        (["--plot", "plot.gif"], 1, "must end in .png, .svg, .pdf"),
    ],
)
def test_invalid_options_are_refused(run_shares, args, status, message):
    posts = to_posts_frame(make_synthetic_authors(4))
    result = run_shares(posts, *args, train_model=train_three_trait_model, status=status)
    assert message in result.log_output


def test_pan_files_have_no_groups_and_scores_give_no_shares(cli):
    arguments = "shares", "-i", EXAMPLES / "pan17"
    assert "only a table" in cli(*arguments, "--by", "forum", status=1).log_output
    assert "need probabilities" in cli(*arguments, "--method", "spi", status=1).log_output


def test_table_from_stdin_to_stdout_equals_table_between_files(cli, tmp_path):
    posts = EXAMPLES / "posts.csv"
    printed = cli("shares", "-i", "-", "--by", "region", "-o", "-", stdin=posts.read_bytes()).stdout
    for _ in range(2):  # a table of shares is replaced
        cli("shares", "-i", posts, "--by", "region", "-o", tmp_path / "shares.csv")
    table = pd.read_csv(tmp_path / "shares.csv")
    assert table.equals(pd.read_csv(io.StringIO(printed)))
    assert list(table.share) == pytest.approx(
        [row.share for row in authorprof.shares(posts, by="region")]
    )


def test_page_has_an_escaped_plot_tables_accuracy_and_methods(run_shares, tmp_path):
    first, second = make_authors(9, 0.5, 1), make_authors(7, 0.5, 2)
    posts = pd.concat([to_posts_frame(first, f="<b>$a$"), to_posts_frame(second, f="other")])
    labels = draw_label_frame(first + second, 16)
    printed = run_shares(
        posts, "--by", "f", "--html", "page.html", "--plot", "plot.svg", labels=labels
    ).stdout
    page = (tmp_path / "page.html").read_text()
    for plot in (
        b64decode(re.search('base64,(.*?)"', page)[1]).decode(),
        (tmp_path / "plot.svg").read_text(),
    ):
        assert "&lt;b&gt;$a$ (9)" in plot
        assert "other (7)" in plot
    assert "<b>" not in page
    assert re.search(r"\S+% to \S+%", printed)[0] in page
    assert "difference in points" in page
    predictions = authorprof.predict_table(posts, model=train_gender_model()).merge(
        labels, on="author"
    )
    accuracy = (predictions.gender_x == predictions.gender_y).mean()
    assert float(re.search(r"16 labelled authors is (\S+)%", page)[1]) == pytest.approx(
        100 * accuracy, abs=0.1
    )
    assert f"authorprof {authorprof.__version__} (Python" in page
    assert "16 authors in 2 groups by f, of whom 16 had a true label" in page
    assert "The estimator was the sample proportion" in page
