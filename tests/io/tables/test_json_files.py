"""JSON Lines and JSON documents."""

import json
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof.errors import AuthorprofError
from authorprof.io.tables import files, json_files, open_table
from authorprof.io.tables.table import Column
from authorprof.text.quotations import REPOST_MARK
from tests.io.tables.helpers import ENGLISH, read_posts
from tests.synthetic import make_synthetic_authors

A, B = '{"author": "a", "text": "1"}', '{"author": "b", "text": "2"}'


def test_records_may_differ_in_their_keys(write_file):
    path = write_file(
        "posts.jsonl",
        '{"author": "007", "text": "a, \\"b\\""}\n\n{"Text": null, "author": 7}\r\n'
        '{"author": "007", "text": "c", "tags": []}',
    )
    assert read_posts(path) == {"007": ['a, "b"', "c"], "7": []}


@pytest.mark.parametrize(
    ("text", "record_path"),
    [
        (f"[{A}, {B}]", None),
        (f"\ufeff[\r\n {A},\r\n null,\r\n {B}\r\n]\r\n", None),
        (f"{A}\n{B}\n", None),
        (f"{A}{B}", None),
        (f"[{A}]\n[{B}]\n", None),
        (f'{{"count": NaN, "Data": [{A}, {B}], "includes": {{"data": [{A}]}}}}', "data"),
        (f'{{"data": {A}}}\n{{"meta": {{}}}}\n{{"data": [{B}]}}\n', "data"),
        (f'[{{"data": [{A}]}},\n{{"data": [{B}]}}]', "data"),
        (
            f'{{"chats": {{"list": [{{"messages": [{A}]}}, {{"messages": [{B}]}}]}}}}',
            "chats.list.messages",
        ),
    ],
)
@pytest.mark.parametrize("block_characters", [7, 2**19])
def test_layouts_of_a_json_file(write_file, monkeypatch, text, record_path, block_characters):
    monkeypatch.setattr(json_files, "BLOCK_CHARACTERS", block_characters)
    path = write_file("posts.json", text)
    assert read_posts(path, record_path=record_path) == {"a": ["1"], "b": ["2"]}


def test_array_in_a_jsonl_file(write_file):
    assert read_posts(write_file("posts.jsonl", f"[\n{A},\n{B}\n]")) == {"a": ["1"], "b": ["2"]}


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('x"\\],}😀'),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text("k"), values, max_size=3),
    max_leaves=6,
)


@given(
    records=st.lists(st.tuples(st.integers(0, 2**70), JSON_VALUES), min_size=1, max_size=6),
    sibling=JSON_VALUES,
    indent=st.sampled_from([None, 0, 2]),
    block_characters=st.integers(1, 80),
)
def test_streaming_matches_the_standard_parser(
    tmp_path_factory, records, sibling, indent, block_characters
):
    objects = [
        {"author": 2 * id_ + 1, "other": other, "text": f"😀{id_}"} for id_, other in records
    ]
    path = tmp_path_factory.getbasetemp() / "streaming.json"
    path.write_text(json.dumps({"a": sibling, "data": objects, "z": sibling}, indent=indent))
    expected = {}
    for record in json.loads(path.read_text())["data"]:
        expected.setdefault(str(record["author"]), []).append(record["text"])
    with patch.object(json_files, "BLOCK_CHARACTERS", block_characters):
        assert read_posts(path, record_path="data") == expected


def test_large_document_is_not_held_in_memory(write_file, monkeypatch):
    monkeypatch.setattr(json_files, "BLOCK_CHARACTERS", 2**14)
    records = [{"author": "a", "text": "x" * 1000}] * 4000
    table = open_table(write_file("posts.json", json.dumps(records)))
    tracemalloc.start()
    try:
        row_count = sum(len(block.row_numbers) for block in table.iter_blocks([Column("text")]))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert row_count == 4000
    assert peak_bytes < 1e6


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("jsonl", '\n{"author"', "line 2: not JSON"),
        ("jsonl", "[1]", "line 1: expected one JSON object"),
        ("jsonl", '{"author": "a"}', "no column 'text' among author"),
        ("jsonl", '{"author": "a", "text": {"b": 1}}', "line 1: .* as in text.b"),
        ("json", '{"author": {"0": "a"}, "text": {"0": "t"}}', 'orient="records"'),
        ("json", "[]", "is empty"),
        ("json", '["a post"]', "line 1: expected a JSON object for each record"),
        ("json", f"[\n{A},\n{B}\n{A}\n]", "line 4: not JSON"),
        ("json", f"[\n{A},\n{B[:-3]}", "line 3: not JSON"),
        ("json", f'{{"messages": [{A}]}}', "give --record-path messages"),
        ("json", f"[{A}, " + '{"author": "b", "text": ' + "[" * 10**5, "limit of 100 levels"),
        ("jsonl", '{"author": [' + "[]," * 10**6 + "[]]}", "limit of 1,000,000 lists and objects"),
    ],
    ids=lambda value: value[:40],
)
def test_error_names_the_cause(write_file, suffix, text, message):
    with pytest.raises(AuthorprofError, match=message):
        read_posts(write_file(f"posts.{suffix}", text))


def test_record_path_that_matches_nothing_is_named(write_file):
    with pytest.raises(AuthorprofError, match="has no records under --record-path posts"):
        read_posts(write_file("posts.json", f'{{"data": [{A}]}}'), record_path="posts")


@pytest.mark.parametrize(
    "invalid_line",
    [b'{"author": "b", "te', b'{"text": "caf\xc3', b"[1]", b'{"author": {}, "text": ""}'],
)
@pytest.mark.parametrize("suffix", ["jsonl", "json"])
def test_invalid_line_is_skipped(write_file, run_predict, invalid_line, suffix):
    first, last = (json.dumps({"author": name, "text": ENGLISH}).encode() for name in "ac")
    path = write_file(f"posts.{suffix}", b"\n".join([first, invalid_line, last]))
    rows, log_output = run_predict(path, "--lang", "en", status=1)
    assert rows == ["a en 1", "c en 1"]
    assert log_output.count("line 2") == 1


def test_invalid_line_gives_status_1_in_every_command(write_file, tmp_path, cli):
    authors = make_synthetic_authors(24)
    records = [{"author": a.id, "text": a.posts, "lang": "en", **a.labels} for a in authors]
    path = write_file("posts.jsonl", "{oops\n" + "\n".join(map(json.dumps, records)))
    training = ["-i", path, "--label", "gender", "--method", "spi"]
    assert "line 1" in cli("train", *training, "-o", tmp_path / "m", status=1).log_output
    assert (tmp_path / "m/en/spi").is_dir()
    run = write_file("run.jsonl", '{"author": "0-000", "gender": "female"}\n')
    for command in (["crossval", *training], ["evaluate", "-p", run, "-t", path]):
        assert "gender" in cli(*command, status=1).stdout
    assert "gender" in cli("explain", path, "--author", "0-001", status=1).stdout


def test_errors_beyond_the_first_50_are_counted(write_file):
    table = open_table(write_file("posts.jsonl", "oops\n" * 60 + A))
    assert [block.columns for block in table.iter_blocks([Column("text")])] == [[["1"]]]
    assert len(table.errors) == 51
    assert table.errors[-1].message.endswith("skipped 10 more invalid lines")


def test_dotted_key_takes_precedence_and_long_line_is_skipped(
    write_file, small_blocks, monkeypatch, caplog
):
    monkeypatch.setattr(files, "MAX_ROW_CHARACTERS", 80)
    records = [{"user.id": "a", "user": {"id": "b"}, "text": text} for text in ("x" * 200, "t")]
    path = write_file("posts.jsonl", "\n".join(map(json.dumps, records)))
    assert read_posts(path, author_column="user.id") == {"a": ["t"]}
    assert [record.message.count("line 1: the row exceeds") for record in caplog.records] == [1]


def test_telegram_forward_from_a_deleted_account_is_a_repost(write_file):
    message = {"type": "message", "from_id": "a"}
    messages = [message | {"text": "mine"}, message | {"text": "theirs", "forwarded_from": None}]
    path = write_file("result.json", json.dumps({"messages": messages}))
    posts = read_posts(path, record_path="messages", author_column="from_id")
    assert posts == {"a": ["mine", f"{REPOST_MARK}theirs"]}
    # A data frame of messages has a null for every message that is not a forward.
    path = write_file("frame.json", json.dumps(messages))
    assert read_posts(path, author_column="from_id") == {"a": ["mine", "theirs"]}


def test_telegram_entities_form_one_post(write_file):
    text = [{"type": "blockquote", "text": "hi"}, "so ", {"type": "bold", "text": "true"}]
    path = write_file("posts.json", json.dumps([{"author": "a", "text": text}]))
    assert read_posts(path) == {"a": ["<blockquote>hi</blockquote>so true"]}
