"""The inputs, options and exit status of `authorprof evaluate`."""

import json

import pytest

from tests.evaluation.helpers import write_tables

TRUTH = "author,team\n1,a\n2,b\n"
RUN = "author,team\n1,a\n2,a\n"


def read_score(result):
    return json.loads(result.stdout)["score"]


@pytest.mark.parametrize(("position", "text"), [(1, RUN), (3, TRUTH)])
def test_either_table_may_be_stdin(cli, tmp_path, position, text):
    arguments = list(write_tables(tmp_path, TRUTH, RUN))
    arguments[position] = "-"
    assert read_score(cli("evaluate", *arguments, "--json", stdin=text)) == 0.5


@pytest.mark.parametrize("arguments", ["-p - -t -", "-p run.csv -t truth.csv -o -"])
def test_other_uses_of_a_dash_are_usage_errors(cli, arguments):
    assert "Usage:" in cli("evaluate", *arguments.split(), status=2).log_output


def test_tables_may_be_in_many_files(cli, tmp_path):
    for name, table in (("truth", TRUTH), ("run", RUN)):
        header, *rows = table.splitlines()
        (tmp_path / name).mkdir()
        for index, row in enumerate(rows):
            (tmp_path / name / f"part-{index}.csv").write_text(f"{header}\n{row}\n")
    arguments = "evaluate", "--json", "-p", tmp_path / "run"
    assert read_score(cli(*arguments, "-t", tmp_path / "truth")) == 0.5
    first_path, second_path = sorted((tmp_path / "truth").iterdir())
    assert read_score(cli(*arguments, "-t", first_path, "-t", second_path)) == 0.5


def test_table_options_describe_the_truth_and_not_the_run(cli, tmp_path):
    users = [{"user": {"id": 1}, "team": "a"}, {"user": {"id": 2}, "team": "b"}]
    (tmp_path / "truth.json").write_text(json.dumps({"data": users}))
    (tmp_path / "run.csv").write_text(RUN)
    paths = "-p", tmp_path / "run.csv", "-t", tmp_path / "truth.json"
    options = "--record-path", "data", "--author-column", "user.id", "--json"
    assert read_score(cli("evaluate", *paths, *options)) == 0.5


def test_truth_without_ids_is_matched_by_row_number(cli, tmp_path):
    paths = write_tables(tmp_path, "text,team\nfirst,a\nsecond,b\n", RUN)
    assert read_score(cli("evaluate", *paths, "--no-author-column", "--json")) == 0.5


@pytest.mark.parametrize(("option", "other_option"), [("-p", "-t"), ("-t", "-p")])
def test_missing_table_is_named(cli, tmp_path, option, other_option):
    (tmp_path / "table.csv").write_text(TRUTH)
    arguments = option, tmp_path / "typo.csv", other_option, tmp_path / "table.csv"
    assert "typo.csv: no such" in cli("evaluate", *arguments, status=1).log_output.lower()


@pytest.mark.parametrize(("option", "other_option"), [("-p", "-t"), ("-t", "-p")])
def test_skipped_line_gives_the_scores_and_status_1(cli, tmp_path, option, other_option):
    (tmp_path / "table.csv").write_text(TRUTH)
    lines = '{"author": 1, "team": "a"}', '{"author": 3, "te', '{"author": 2, "team": "a"}'
    (tmp_path / "damaged.jsonl").write_text("\n".join(lines))
    arguments = option, tmp_path / "damaged.jsonl", other_option, tmp_path / "table.csv"
    result = cli("evaluate", *arguments, "--json", status=1)
    assert read_score(result) == 0.5 and "line 2" in result.log_output
