"""Help and mistakes in the arguments, which some pairs of Typer and Click get wrong."""

import pytest

from streamdens.cli.app import app

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    result = cli(command, "--help")
    assert (result.code, result.err) == (0, "")
    assert "Usage" in result.out


@pytest.mark.parametrize("command", ["classify", "density", "detect", "info", "merge"])
def test_a_missing_argument_is_named(cli, command):
    result = cli(command)
    assert result.code == 2
    assert "Missing argument" in result.err


def test_no_command_gives_the_help_and_no_error(cli):
    result = cli()
    assert "classify" in result.out
    assert "Error" not in result.err
