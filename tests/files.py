"""Paths and file helpers that several test modules share."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
EXAMPLES = REPOSITORY / "examples"
TEST_DATA = REPOSITORY / "tests" / "data"


def read_directory(directory):
    """Return the content of every file under `directory`, keyed by its relative path."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}
