"""Fixtures for the tests of `authorprof.evaluation`."""

import json

import pytest

from tests.evaluation.helpers import AUTHORS, write_tables
from tests.synthetic import write_pan_corpus


@pytest.fixture
def evaluate_tables(cli, tmp_path):
    """A function that scores one CSV text against another, and returns the JSON result."""

    def run_evaluate(truth, run, *options):
        paths = write_tables(tmp_path, truth, run)
        return json.loads(cli("evaluate", *paths, "--json", *options).stdout)

    return run_evaluate


@pytest.fixture
def pan_truth(tmp_path):
    """The directory of a PAN 2017 corpus with the true labels of `AUTHORS`."""
    return write_pan_corpus(tmp_path / "corpus", AUTHORS)
