"""Runs a command with the tool that it names."""

from airflow_oozie.sqoop import evaluating, exporting, importing, settings
from airflow_oozie.sqoop.command import SqoopCommand
from airflow_oozie.sqoop.errors import SqoopError
from airflow_oozie.sqoop.job import SqoopJob

_CHECKS = {"export": exporting.check, "import": importing.check, "eval": evaluating.check}
_RUNS = {"export": exporting.run, "import": importing.run, "eval": evaluating.run}


def refuse_what_is_not_built_in(command: SqoopCommand) -> None:
    """Raises `Unsupported`, also for a command of which only a run knows some values."""
    settings.refuse_what_is_not_built_in(command)
    if command.tool == "import":
        importing.refuse_what_is_not_built_in(command)
    elif command.tool == "export":
        exporting.refuse_what_is_not_built_in(command)


def check(command: SqoopCommand) -> None:
    refuse_what_is_not_built_in(command)
    command.require("connect")
    command.exclude(("password", "password-file"))
    _CHECKS[command.tool](command)


def run(job: SqoopJob) -> int:
    """Gives the number of records moved."""
    try:
        with job.database.session(job.command), job.stop.interrupting(job.database.cancel):
            return _RUNS[job.command.tool](job)
    except SqoopError:
        job.stop.check()
        raise
