"""`authorprof sample`."""

import io
import json

import pandas as pd
import pytest

from tests.files import EXAMPLES


@pytest.mark.parametrize("filename", ["sheet.csv", "sheet.xlsx"])
def test_shares_reads_a_sheet_whose_ids_a_spreadsheet_has_changed(cli, tmp_path, filename):
    ids = ["007", "7", "1234567890123456789", "1234567890123456788", "=1+1", "MARCH1"]
    posts = pd.DataFrame({"user": ids, "lang": "en", "text": '=cmd, and a "quoted" word'})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    arguments = "-i", tmp_path / "posts.csv", "--author-column", "user"
    cli("sample", *arguments, "-n", 6, "-o", tmp_path / "sheet.csv")
    assert (tmp_path / "sheet.csv").read_bytes().startswith("\ufeff".encode())
    sheet = pd.read_csv(tmp_path / "sheet.csv", dtype=str)
    assert not sheet.posts.str.startswith("=").any()
    sheet["author"] = pd.to_numeric(sheet.author, errors="coerce").astype(float)
    sheet["gender"] = ["Woman", "F", "Man", "m", "male", "M"]
    if filename.endswith(".xlsx"):
        sheet.to_excel(tmp_path / filename, index=False)
    else:
        sheet.to_csv(tmp_path / filename, index=False, sep=";", decimal=",")
    result = cli("shares", *arguments, "--labelled", tmp_path / filename, "--json")
    female, _ = json.loads(result.stdout)["shares"]
    assert (female["labelled"], female["share"]) == (6, pytest.approx(1 / 3))


@pytest.mark.parametrize("options", [[], ["--by", "region"]])
def test_only_an_unlabelled_sheet_is_replaced(cli, tmp_path, options):
    path = tmp_path / "sheet.csv"
    arguments = "sample", "-i", EXAMPLES / "posts.csv", "-n", 3, "-o", path, *options
    cli(*arguments)
    cli(*arguments, "--seed", 1)
    sheet = pd.read_csv(path)
    sheet.loc[2, "age"] = 30
    sheet.to_csv(path, index=False)
    labelled_content = path.read_bytes()
    assert "not an unlabelled sheet" in cli(*arguments, status=1).log_output
    assert path.read_bytes() == labelled_content


def test_stdin_without_ids_to_stdout(cli):
    arguments = "-i", "-", "--no-author-column", "--input-format", "jsonl", "-n", 5, "-o", "-"
    result = cli("sample", *arguments, stdin='{"text": "first"}\n{"text": "second"}\n')
    sheet = pd.read_csv(io.StringIO(result.stdout))
    assert dict(zip(sheet.author, sheet.posts, strict=True)) == {1: "first", 2: "second"}
    assert "Drew 2 of 2 authors" in result.log_output


def test_skipped_input_gives_status_1_after_the_sheet_is_written(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text('{"author": "a", "text": "hello"}\n{"author": "b", "te\n')
    cli("sample", "-i", tmp_path / "posts.jsonl", "-n", 5, "-o", tmp_path / "sheet.csv", status=1)
    assert list(pd.read_csv(tmp_path / "sheet.csv").author) == ["a"]
