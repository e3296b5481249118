"""The `bodydyn` command, run in this process."""

import json

from click.testing import CliRunner

from bodydyn.cli.main import main


def run(*words, exit_code=0):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def summary(*words):
    return json.loads(run(*words, "--json").stdout.splitlines()[0])  # click 8.1 adds the warnings


def refusal(*words):
    return run(*words, exit_code=2).output
