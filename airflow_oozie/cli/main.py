"""Chooses a subcommand. Only its module is imported, so that the quick ones stay quick."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from airflow_oozie import __version__
from airflow_oozie.cli.options import UsageError, add_common_arguments, in_environment

COMMANDS = {
    "check": ("check", "find applications and report all their problems"),
    "doctor": ("doctor", "list the connections and engines that applications need, and try them"),
    "install-launcher": (
        "install_launcher",
        "upload Apache's launcher, for a cluster with an Oozie 4 sharelib or none",
    ),
    "install-client": ("install_client", "install an `oozie` executable, for scripts that call it"),
    "convert": ("convert", "write Python DAG files, and the files that they need"),
    "run": ("run", "run an application through Airflow, with no server, in the sandbox"),
    "schedule": ("schedule", "list a coordinator's runs without running them"),
    "eval": ("evaluate", "evaluate EL text"),
    "fs": ("fs", "list, print, copy and delete files in the sandbox or mapped storage"),
    "hive": ("hive", "run HiveQL in the sandbox, such as to create its tables"),
    "demo": ("demo", "start Airflow on the examples, or on your own applications"),
    "pull": ("pull", "fetch a running Oozie's jobs and their files into a folder"),
    "verify": ("verify", "compare an Oozie's jobs and files with what would be done here"),
    "compare": ("compare", "compare the rows that two environments, or two paths, hold"),
    "cutover": ("cutover", "move coordinators from Oozie to Airflow"),
    "handback": ("handback", "move coordinators from Airflow back to Oozie"),
    "status": ("status", "list each coordinator as in Oozie, in Airflow, in both or in neither"),
    "rerun": ("rerun", "rerun a range of a coordinator's periods, and all that depends on them"),
    "switch-off": ("switch_off", "say whether anything still depends on Oozie"),
    "import": (
        "import_jobs",
        "write running coordinators' properties and resume points to the settings or DAG files",
    ),
    "job": ("client.job", "submit, inspect or steer a job, as `oozie job` did"),
    "jobs": ("client.jobs", "list jobs, as `oozie jobs` did"),
    "admin": ("client.admin", "ask for the server's status, as `oozie admin` did"),
    "validate": ("client.validate", "check one file against its schema, as `oozie validate` did"),
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on stderr: a name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="airflow-oozie", description="Oozie applications in Airflow."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module_name, summary) in COMMANDS.items():
        sentence = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=sentence)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"{__package__}.{module_name}")
            module.add_arguments(command)
            if getattr(module, "COMMON_ARGUMENTS", True):
                add_common_arguments(command)
            command.set_defaults(handler=module.run, usage_error=command.error)
    args = parser.parse_args(arguments)
    try:
        with in_environment(getattr(args, "environment", None)):
            return int(args.handler(args))
    except UsageError as error:
        return int(args.usage_error(str(error)))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"airflow-oozie: {error}", file=sys.stderr)
        return 1
