"""Formats, compression, encodings, standard streams and limits."""

import errno
import gzip
import io
import os
import subprocess
import sys
import tempfile
import threading
from compression import zstd

import pandas as pd
import pytest

from authorprof import AuthorprofError
from authorprof.io.tables import open_table, read_predictions
from authorprof.io.tables import rows as spool
from tests.files import EXAMPLES, TEST_DATA
from tests.io.tables.helpers import ENGLISH, read_authors, read_posts, save_frame

POSTS = EXAMPLES / "posts.csv"
SUFFIXES = ["csv.gz", "tsv.gz", "jsonl.gz", "csv.xz", "json.bz2", "csv.zst", "parquet", "xlsx"]


def save_example(path):
    if path.suffix != ".zst":
        return save_frame(pd.read_csv(POSTS), path)
    path.write_bytes(zstd.compress(POSTS.read_bytes()))
    return path


def summarize_predictions(path):
    table = read_predictions(open_table(path))
    probabilities = {
        (trait, label): values.tolist()
        for trait, columns in table.probabilities.items()
        for label, values in columns.items()
    }
    return table.ids, table.langs, table.labels, probabilities


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_format_gives_what_csv_gives(tmp_path, cli, suffix):
    path = save_example(tmp_path / f"posts.{suffix}")
    labels = ["region", "age"]
    assert read_authors(path, labels=labels) == read_authors(POSTS, labels=labels)
    cli("predict", "-i", POSTS, "-o", tmp_path / "expected.csv")
    output = tmp_path / f"out.{suffix}"
    if suffix == "xlsx":
        assert "only read" in cli("predict", "-i", path, "-o", output, status=1).log_output
        output = tmp_path / "out.csv"
    for _ in range(2):  # the second run replaces the first
        cli("predict", "-i", path, "-o", output)
    assert summarize_predictions(output) == summarize_predictions(tmp_path / "expected.csv")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_damaged_file_is_named(tmp_path, suffix):
    path = save_example(tmp_path / f"posts.{suffix}")
    for content in (path.read_bytes()[:-200], b"author,text\na,b\n"):
        path.write_bytes(content)
        with pytest.raises(AuthorprofError, match=rf"posts\.{suffix}: cannot be read"):
            read_posts(path)


@pytest.mark.parametrize(
    ("suffix", "module"), [("parquet", "pyarrow"), ("xlsx", "python_calamine")]
)
def test_missing_extra_is_named(tmp_path, monkeypatch, suffix, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(AuthorprofError, match="'tables' extra"):
        read_posts(tmp_path / f"posts.{suffix}")


def test_zstd_frame_with_the_window_of_reddit_dumps(write_file):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    content = compressor.compress(b'{"author": "a", "text": "t"}\n') + compressor.flush()
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(content)
    assert read_posts(write_file("RC_2019-04.zst", content)) == {"a": ["t"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "author,text\nzoë,café\n"),
        ("t.jsonl.gz", '{"author": "zoë", "text": "café"}\n'),
        ("t.json", '[{"author": "zoë", "text": "café"}]'),
    ],
)
def test_encoding_is_never_guessed(write_file, name, text, encoding):
    content = text.encode(encoding)
    path = write_file(name, gzip.compress(content) if name.endswith("gz") else content)
    with pytest.raises(AuthorprofError, match="--encoding"):
        read_posts(path)
    assert read_posts(path, encoding=encoding) == {"zoë": ["café"]}
    with pytest.raises(AuthorprofError, match="--encoding ansi1 is unknown"):
        read_posts(path, encoding="ansi1")


@pytest.mark.parametrize("input_format", ["csv", "jsonl", "parquet", "xlsx"])
def test_standard_input_and_output(tmp_path, cli, monkeypatch, input_format):
    monkeypatch.chdir(tmp_path)
    content = save_example(tmp_path / f"posts.{input_format}").read_bytes()
    options = [] if input_format == "csv" else ["--input-format", input_format]
    result = cli("predict", "-i", "-", "-o", "-", *options, stdin=content)
    cli("predict", "-i", POSTS, "-o", "expected.csv")
    assert result.stdout_bytes == (tmp_path / "expected.csv").read_bytes()
    assert not (tmp_path / "-").exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_text, args=["author,text\na,b\n"], daemon=True)
    writer.start()
    assert read_posts(pipe, input_format="csv") == {"a": ["b"]}
    writer.join()


class FullFile(io.RawIOBase):
    def tell(self):
        return 0

    def write(self, content):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_full_temporary_directory_matters_only_to_a_large_table(write_table, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", FullFile)
    path = write_table("author text", ("a", ENGLISH))
    assert read_posts(path) == {"a": [ENGLISH]}
    monkeypatch.setattr(spool, "MAX_MEMORY_CHARACTERS", 10)
    with pytest.raises(AuthorprofError, match=r"posts\.csv .*No space left on device.*TMPDIR"):
        read_posts(path)


MEASURE_MEMORY = """
from authorprof.cli import main
try:
    main()
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])  # the peak, in kB
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize(
    ("name", "text_column", "message"),
    [
        ("distant_cell.xlsx", "text", "the limit is 20,000,000 cells"),
        ("commas.csv.gz", "text", "line 3: the row exceeds the limit of 32,000,000 characters"),
        ("oversized_author.parquet", "text", "a has more than the 10 MB"),
        ("nested_objects.jsonl", "body", "line 1: the nesting of lists and objects exceeds"),
        ("nested_lists.jsonl", "t.x", "line 1: the nesting of lists and objects exceeds"),
    ],
)
def test_small_file_past_a_limit_is_refused_in_under_1_gb(name, text_column, message):
    arguments = ["-i", TEST_DATA / "limits" / name, "-o", "-", "--text-column", text_column]
    command = [sys.executable, "-c", MEASURE_MEMORY, "predict", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert message in result.stderr
    assert int(result.stdout.split()[-1]) < 1_000_000
