import pytest

from authorprof.io.tables import delimited, files, json_files
from tests.io.tables.helpers import read_csv, write_csv


@pytest.fixture
def write_table(tmp_path):
    """A function that writes a CSV file from a header and rows."""

    def write_rows(header, *rows, name="posts.csv"):
        return write_csv(tmp_path / name, header, *rows)

    return write_rows


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file, and returns its path."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def run_predict(cli, tmp_path):
    """A function that returns "author lang posts" for each row of `out.csv`, and the log."""

    def run_command(path, *options, status=0):
        result = cli("predict", "-i", path, "-o", tmp_path / "out.csv", *options, status=status)
        return [" ".join(row[:3]) for row in read_csv(tmp_path / "out.csv")[1:]], result.log_output

    return run_command


@pytest.fixture
def small_blocks(monkeypatch):
    """Read text files in blocks of 40 characters, so that a small table has many."""
    for module in (delimited, files, json_files):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 40)
