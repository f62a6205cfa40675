"""Exports as platforms and collectors write them give the results of their clean tables."""

import pytest

from authorprof.io.inputs import read_corpus
from authorprof.io.tables import TableOptions
from tests.files import TEST_DATA
from tests.io.tables.helpers import read_csv

EXPORTS = TEST_DATA / "exports"


@pytest.mark.parametrize(
    ("arguments", "logged_count"),
    [
        ("retweets.csv", "reposts"),
        ("retweets_flagged.csv --author-column author_id", "8 reposts"),
        ("quote_markdown.jsonl --text-column body", "quotations"),
        ("quote_html.csv", "quotations"),
        ("quote_bbcode.csv", "quotations"),
        ("quote_mail.csv", "quotations"),
        ("signature.csv", "signatures"),
        ("markdown.csv", ""),
        ("bbcode.csv", ""),
        ("mojibake_cp1252.csv", ""),
        ("mojibake_arabic.csv", ""),
        ("redact.csv", "notices"),
        ("withheld.csv", "notices"),
        ("whatsapp.csv", "notices"),
        ("automoderator.csv", "AutoModerator: 1"),
        ("deleted_user.csv --text-column Content", "Deleted User: 8"),
        ("qualtrics.csv --author-column ResponseId --text-column Q2", "2 Qualtrics header rows"),
        (
            "bluesky_handles.jsonl --author-column author.handle --text-column record.text "
            "--lang-column record.langs",
            "",
        ),
        ("array.json", ""),
        ("lines.json", ""),
        ("twarc_pages.jsonl --record-path data --author-column author_id", ""),
        ("telegram_result.json --record-path messages --author-column from_id", ""),
        ("comments.zst --text-column body", ""),
        ("csv_directory", ""),
        ("json_directory --author-column author_id", ""),
    ],
)
def test_export_gives_the_predictions_of_the_clean_table(cli, tmp_path, arguments, logged_count):
    name, *options = arguments.split()
    clean_name = "mojibake_arabic.clean.csv" if name == "mojibake_arabic.csv" else "clean.csv"
    cli("predict", "-i", EXPORTS / clean_name, "-o", tmp_path / "expected.csv")
    result = cli("predict", "-i", EXPORTS / name, "-o", tmp_path / "out.csv", *options)
    labelled_rows = [row for row in read_csv(tmp_path / "out.csv") if any(row[3:])]
    assert labelled_rows == read_csv(tmp_path / "expected.csv")
    assert logged_count in result.log_output


@pytest.mark.parametrize(
    ("name", "labelled", "options"),
    [
        ("prolific.csv", None, TableOptions(labels=["Sex"])),
        ("qualtrics_labels.csv", None, TableOptions("ResponseId", "Q2", labels=["Q3"])),
        (
            "two_tables.msgs.csv",
            EXPORTS / "two_tables.users.csv",
            TableOptions("user_id", "message", labels=["gender"]),
        ),
    ],
)
def test_export_gives_the_training_authors_of_the_clean_table(name, labelled, options):
    expected = read_corpus(EXPORTS / f"{name.partition('.')[0]}.clean.csv", options=options)
    assert (
        read_corpus(EXPORTS / name, options=options, labelled=labelled).authors == expected.authors
    )
