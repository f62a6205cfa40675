"""Option handling that all commands share."""

import click
import pytest

from authorprof.cli import COMMANDS, commands
from tests.files import EXAMPLES


@pytest.mark.parametrize("name", COMMANDS)
def test_every_single_valued_option_is_a_usage_error_when_repeated(cli, name):
    parameters = commands.get_command(click.Context(commands), name).params
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    single_valued = [option for option in options if not option.multiple and not option.is_flag]
    assert single_valued
    for option in single_valued:
        result = cli(name, option.opts[0], "1", option.opts[-1], "2", status=2)
        assert f"'{option.opts[-1]}' takes one value, but is given 2 times" in result.log_output


def test_repeated_flag_is_accepted(cli):
    assert cli("models", "--json", "--json").stdout == cli("models", "--json").stdout


def test_invalid_language_is_a_usage_error(cli):
    result = cli("predict", "-i", EXAMPLES / "posts.csv", "-o", "-", "--lang", "../x", status=2)
    assert "not a language code" in result.log_output
