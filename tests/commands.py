"""Running a command in this process."""

import shlex

from click.testing import CliRunner

from fastslda.cli import main


def run(command, status=0, **options):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def output_of(command, status=0):
    return run(command, status).output
