"""Fixtures for the tests of batch prediction."""

import shutil

import pytest

from tests.files import EXAMPLES


@pytest.fixture
def corpus(tmp_path):
    """A writable copy of the example corpus."""
    return shutil.copytree(EXAMPLES / "pan17", tmp_path / "corpus")


@pytest.fixture
def output(tmp_path):
    """A path that does not exist yet."""
    return tmp_path / "output"
