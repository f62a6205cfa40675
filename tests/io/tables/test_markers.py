"""Rows that platforms mark as reposts, as not written by one person, or as headers."""

import json

import pandas as pd
import polars as pl
import pytest

from authorprof.text.quotations import REPOST_MARK
from tests.io.tables.helpers import ENGLISH, SPANISH, read_posts, save_frame

BLUESKY_REASON = "app.bsky.feed.defs#reason"


@pytest.mark.parametrize(
    ("column", "original_value", "repost_value"),
    [
        ("retweeted_status", None, {"id": 1, "user": {"id": 2}}),
        ("referenced_tweets", [{"type": "quoted", "id": "1"}], [{"type": "retweeted", "id": "2"}]),
        ("retweeted_user_id", None, 77),
        ("is_retweet", False, True),
        ("is_retweet", "FALSE", "TRUE"),
        ("isRetweet", 0, 1),
        ("retweet_status_id", "NA", "x123"),
        ("tweet_type", "quote", "retweet"),
        ("type", "not a retweet", "retweeted"),
        ("retweet", "12", "True"),
        ("reblog", None, {"id": "1", "content": "x"}),
        ("forwarded_from", None, "News"),
        ("reason", {"$type": f"{BLUESKY_REASON}Pin"}, {"$type": f"{BLUESKY_REASON}Repost"}),
    ],
)
@pytest.mark.parametrize("container", ["jsonl", "csv", "flat csv", "parquet", "pandas", "polars"])
def test_column_marks_a_repost(tmp_path, column, original_value, repost_value, container):
    records = [
        {"author": "a", "text": "mine", column: original_value},
        {"author": "a", "text": "theirs", column: repost_value},
    ]
    table = pl.DataFrame(records) if container == "polars" else pd.DataFrame(records)
    if container == "flat csv":
        table = save_frame(pd.json_normalize(records), tmp_path / "posts.csv")
    elif container in ("jsonl", "csv", "parquet"):
        table = save_frame(table, tmp_path / f"posts.{container}")
    assert read_posts(table) == {"a": ["mine", f"{REPOST_MARK}theirs"]}


def test_reposts_are_counted_and_do_not_decide_the_language(write_table, run_predict):
    rows = [("a", ENGLISH, "en", ""), ("a", "", "", "1"), ("b", ENGLISH, "en", "1")]
    rows += [("a", SPANISH, "es", "1"), ("a", f"RT @someone: {SPANISH}", "es", "")]
    predictions, log_output = run_predict(write_table("author text lang reblog", *rows))
    assert predictions == ["a en 1", "b en 0"]
    assert "2 reposts" in log_output
    assert "no post in" not in log_output


def test_reposted_posts_can_be_the_input(write_file):
    record = {"account": "a", "reblog": {"account": "b", "content": "t"}}
    path = write_file("posts.jsonl", json.dumps(record))
    assert read_posts(path, author_column="reblog.account", text_column="reblog.content") == {
        "b": ["t"]
    }


@pytest.mark.parametrize(
    "author_id",
    ["AutoModerator", "AskScience-ModTeam", "Deleted User#0000", "deleted_user_0a1b2c3d4e5f"],
)
def test_id_that_is_not_one_person_is_left_out(write_table, caplog, author_id):
    path = write_table(
        "author text", (author_id, "1"), ("automoderator_fan", "2"), (author_id, "3")
    )
    assert read_posts(path) == {"automoderator_fan": ["2"]}
    assert f"left out 2 rows whose id is not one person ({author_id}: 2)" in caplog.text
    assert read_posts(path, not_missing=author_id)[author_id] == ["1", "3"]


QUESTION_ROW = ["Start Date", "PID", "Tell us about your week."]
IMPORT_ROW = ['{"ImportId":"startDate","timeZone":"Z"}', '{"ImportId":"PID"}', '{"ImportId":"Q2"}']


@pytest.mark.parametrize(
    "header_rows",
    [[QUESTION_ROW, IMPORT_ROW], [["Startdatum", "PID", "Frage"], IMPORT_ROW], [QUESTION_ROW]],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", None])
def test_qualtrics_header_rows_are_not_authors(tmp_path, caplog, header_rows, suffix):
    table = pd.DataFrame([*header_rows, ["2025", "a", "t"]], columns=["StartDate", "PID", "Q2"])
    table = save_frame(table, tmp_path / f"survey.{suffix}") if suffix else table
    assert read_posts(table, author_column="PID", text_column="Q2") == {"a": ["t"]}
    assert f"left out {len(header_rows)} Qualtrics header row" in caplog.text
    assert read_posts(table, author_column=None, text_column="Q2") == {"1": ["t"]}
