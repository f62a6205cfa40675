"""Fixtures that are available to every test module."""

import logging

import pytest
from click.testing import CliRunner
from hypothesis import settings

from authorprof import train
from authorprof.cli import commands
from authorprof.methods import METHODS
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=80)
settings.load_profile("quick")


@pytest.fixture(scope="session", params=METHODS)
def trained(request):
    """A small `Profiler` of each method, trained on synthetic authors."""
    return train(make_synthetic_authors(48), request.param, **SMALL_SETTINGS[request.param])


@pytest.fixture
def cli(caplog):
    """A function that runs a command and asserts that its exit status equals `status`.

    It returns click's `Result`, whose added attribute `log_output` holds the log and stderr.
    """

    def run_command(*args, status=0, stdin=None):
        caplog.clear()
        with caplog.at_level(logging.INFO, "authorprof"):
            arguments = list(map(str, args))
            result = CliRunner().invoke(commands, arguments, input=stdin, catch_exceptions=False)
        result.log_output = caplog.text + result.stderr
        assert result.exit_code == status, result.log_output
        return result

    return run_command
