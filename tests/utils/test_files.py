"""Files are written atomically, and replace only a file of the same kind."""

import os

import pytest

from authorprof._utils.files import write_atomically
from authorprof.errors import AuthorprofError
from tests.files import read_directory


def write_note(path):
    return write_atomically(path, lambda old: old.read_bytes().startswith(b"note"), "a note")


def test_interrupted_write_preserves_existing_file(tmp_path):
    (tmp_path / "a").write_text("note 1")
    with pytest.raises(KeyboardInterrupt), write_note(tmp_path / "a") as file:
        file.write(b"note 2")
        raise KeyboardInterrupt
    assert read_directory(tmp_path) == {"a": b"note 1"}


def test_symlink_and_permissions_are_preserved(tmp_path):
    (tmp_path / "a").write_text("note 1")
    (tmp_path / "a").chmod(0o600)
    (tmp_path / "link").symlink_to("a")
    with write_note(tmp_path / "link") as file:
        file.write(b"note 2")
    assert read_directory(tmp_path) == {"a": b"note 2", "link": b"note 2"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_unrelated_file_created_during_write_is_preserved(tmp_path):
    with pytest.raises(AuthorprofError, match="not a note"), write_note(tmp_path / "a"):
        (tmp_path / "a").write_text("a thesis")
    assert read_directory(tmp_path) == {"a": b"a thesis"}


@pytest.mark.parametrize("create_path", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_non_regular_file_is_refused(tmp_path, create_path):
    create_path(tmp_path / "a")
    with pytest.raises(AuthorprofError, match="cannot write to"), write_note(tmp_path / "a"):
        pytest.fail("the block was entered")
